package io.millrace.capture.check;

import static java.util.stream.Collectors.joining;

import io.millrace.capture.topics.TopicProvisioner;
import io.millrace.runtime.check.Finding;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.kafka.Erasure;
import io.millrace.runtime.kafka.KafkaClients;
import io.millrace.runtime.kafka.Replicas;
import io.millrace.runtime.kafka.TopicAdmin;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.kafka.TopicNames;
import io.millrace.runtime.kafka.TopicSettings;
import io.millrace.runtime.retry.Failures;
import io.millrace.runtime.retry.Retrier;
import io.millrace.schemas.MillraceException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TopicDescription;

/**
 * What capture would change of the pipeline's topics that exist, and whether Kafka would let it.
 */
final class ExistingTopicChecks {
  private ExistingTopicChecks() {}

  static List<Finding> run(Pipeline pipeline, Admin admin, Set<String> topics, int replicas)
      throws ExecutionException, InterruptedException {
    String control = TopicNames.control(pipeline.name());
    List<String> ours =
        topics.stream()
            .filter(
                topic ->
                    topic.equals(control)
                        || TopicNames.collectionOf(pipeline.name(), topic)
                            .filter(pipeline.source().selection()::includes)
                            .isPresent())
            .toList();
    Set<String> recorded = topics.contains(control) ? recorded(pipeline) : Set.of();
    List<Finding> findings = new ArrayList<>();
    Map<String, String> config = TopicProvisioner.config(pipeline.kafka());
    List<String> slow = new ArrayList<>();
    Map<String, List<TopicSettings.Change>> wanted =
        TopicAdmin.settings(
            admin,
            ours,
            (name, actual) -> {
              if (name.equals(control)) {
                return TopicSettings.changes(actual, ControlTopic.config(), true);
              }
              var changes = TopicSettings.changes(actual, config, recorded.contains(name));
              if (Erasure.of(actual).takesLongerThanPromised()
                  && changes.stream().noneMatch(it -> it.name().equals(Erasure.SETTING))) {
                slow.add(name);
              }
              return changes;
            });
    for (Map.Entry<String, List<TopicSettings.Change>> topic : wanted.entrySet()) {
      if (!topic.getValue().isEmpty()) {
        Finding finding = judge(admin, topic.getKey(), topic.getValue());
        findings.add(topic.getKey().equals(control) ? finding : finding.asLocal());
      }
    }
    warn(
            slow,
            "a deleted document's values can stay for more than 30 days",
            "Set max.compaction.lag.ms to 15 days or less, with kafka-configs.sh.")
        .ifPresent(findings::add);
    warn(
            KafkaClients.describe(admin, ours).values().stream()
                .filter(it -> Replicas.of(it) < replicas)
                .map(TopicDescription::name)
                .toList(),
            "a partition has fewer than the %d replicas of a new topic, so losing one broker may stop capture"
                .formatted(replicas),
            "Add replicas with kafka-reassign-partitions.sh, or lower kafka.replication.factor.")
        .ifPresent(findings::add);
    return findings;
  }

  private static Optional<Finding> warn(List<String> topics, String problem, String fix) {
    return topics.stream()
        .sorted()
        .findFirst()
        .map(
            first ->
                Finding.warning(
                    KafkaClients.SERVER,
                    "In %d topic(s), such as %s, %s.".formatted(topics.size(), first, problem),
                    fix));
  }

  private static Finding judge(Admin admin, String topic, List<TopicSettings.Change> changes)
      throws ExecutionException, InterruptedException {
    String what = changes.stream().map(Object::toString).collect(joining(", "));
    boolean needed = changes.stream().anyMatch(TopicSettings.Change::needed);
    try {
      TopicAdmin.alter(admin, topic, changes, true);
      return Finding.warning(
          KafkaClients.SERVER,
          "Capture will change the topic %s: %s.".formatted(topic, what),
          needed
              ? "It needs that to keep every document. If the topic is another's, change pipeline.name."
              : "That lets Kafka discard what has been deleted.");
    } catch (ExecutionException e) {
      if (!TopicAdmin.isRefusal(e)) {
        throw e;
      }
      return new Finding(
          needed ? Finding.Level.FAILED : Finding.Level.WARNING,
          KafkaClients.SERVER,
          "Capture has to change the topic %s: %s. Kafka refuses: %s"
              .formatted(topic, what, Failures.describe(e)),
          "Make that change, or delete the topic so that capture makes it.");
    }
  }

  private static Set<String> recorded(Pipeline pipeline) throws ExecutionException {
    try (ControlTopic control = ControlTopic.latest(pipeline, Retrier.upTo(Duration.ZERO))) {
      return control.refresh().topics().all().values().stream()
          .map(TopicEntry::topic)
          .collect(Collectors.toSet());
    } catch (MillraceException e) {
      throw new ExecutionException(e.getCause());
    }
  }
}
