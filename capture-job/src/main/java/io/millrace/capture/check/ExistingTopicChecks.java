package io.millrace.capture.check;

import static java.util.stream.Collectors.joining;

import io.millrace.capture.topics.TopicProvisioner;
import io.millrace.runtime.check.Finding;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.kafka.KafkaClients;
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
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;

/**
 * What capture would change of the pipeline's topics that exist, and whether Kafka would let it.
 */
final class ExistingTopicChecks {
  private ExistingTopicChecks() {}

  static List<Finding> run(Pipeline pipeline, Admin admin, Set<String> topics)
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
    for (Map.Entry<String, Config> topic : TopicAdmin.settings(admin, ours).entrySet()) {
      String name = topic.getKey();
      List<TopicSettings.Change> changes =
          name.equals(control)
              ? TopicSettings.changes(topic.getValue(), ControlTopic.config(), true)
              : TopicSettings.changes(
                  topic.getValue(),
                  TopicProvisioner.config(pipeline.kafka()),
                  recorded.contains(name));
      if (!changes.isEmpty()) {
        findings.add(judge(admin, name, changes));
      }
    }
    return findings;
  }

  private static Finding judge(Admin admin, String topic, List<TopicSettings.Change> changes)
      throws ExecutionException, InterruptedException {
    String what = changes.stream().map(Object::toString).collect(joining(", "));
    try {
      TopicAdmin.alter(admin, topic, changes, true);
      return Finding.warning(
          KafkaClients.SERVER,
          "Capture will change the topic %s: %s.".formatted(topic, what),
          "It needs that to keep every document. If the topic is another's, change pipeline.name.");
    } catch (ExecutionException e) {
      if (!TopicAdmin.isRefusal(e)) {
        throw e;
      }
      return Finding.failed(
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
