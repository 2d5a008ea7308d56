package io.millrace.capture.check;

import static java.util.stream.Collectors.joining;

import io.millrace.capture.topics.TopicKeeper;
import io.millrace.schemas.Finding;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.Patience;
import io.millrace.schemas.control.ControlTopic;
import io.millrace.schemas.control.Entries;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.kafka.KafkaClients;
import io.millrace.schemas.kafka.TopicMaker;
import io.millrace.schemas.kafka.TopicNames;
import io.millrace.schemas.kafka.TopicSettings;
import io.millrace.schemas.pipeline.Pipeline;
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
    for (Map.Entry<String, Config> topic : TopicMaker.settings(admin, ours).entrySet()) {
      String name = topic.getKey();
      List<TopicSettings.Change> changes =
          name.equals(control)
              ? TopicSettings.changes(topic.getValue(), ControlTopic.config(), true)
              : TopicSettings.changes(
                  topic.getValue(), TopicKeeper.config(pipeline.kafka()), recorded.contains(name));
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
      TopicMaker.alter(admin, topic, changes, true);
      return Finding.warning(
          KafkaClients.SERVER,
          "Capture will change the topic %s: %s.".formatted(topic, what),
          "It needs that to keep every document. If the topic is another's, change pipeline.name.");
    } catch (ExecutionException e) {
      if (!TopicMaker.isRefusal(e)) {
        throw e;
      }
      return Finding.failed(
          KafkaClients.SERVER,
          "Capture has to change the topic %s: %s. Kafka refuses: %s"
              .formatted(topic, what, Patience.describe(e)),
          "Make that change, or delete the topic so that capture makes it.");
    }
  }

  private static Set<String> recorded(Pipeline pipeline) throws ExecutionException {
    try (Patience patience = Patience.upTo(Duration.ZERO);
        ControlTopic control = ControlTopic.latest(pipeline, patience)) {
      return control.refresh().all(Entries.TOPICS).values().stream()
          .map(TopicEntry::topic)
          .collect(Collectors.toSet());
    } catch (MillraceException e) {
      throw new ExecutionException(e.getCause());
    }
  }
}
