package io.millrace.capture.audit;

import io.millrace.capture.mask.Lineage;
import io.millrace.capture.mask.MaskResolver;
import io.millrace.capture.topics.EndOffsets;
import io.millrace.runtime.config.Selection;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.control.TopicCatalog;
import io.millrace.runtime.kafka.KafkaClients;
import io.millrace.runtime.kafka.Offsets;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.schemas.names.Namespace;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Checks that Kafka still has all that capture has written. Not thread-safe. */
public final class KafkaAudit {
  private static final Logger LOG = LoggerFactory.getLogger(KafkaAudit.class);

  private final Selection selection;
  private final ControlTopic control;
  private final TopicCatalog catalog;
  private KafkaSnapshot snapshot;

  public KafkaAudit(Selection selection, ControlTopic control, KafkaSnapshot saved) {
    this.selection = selection;
    this.control = control;
    catalog = control.topics();
    snapshot = saved;
  }

  /** What the last audit that found nothing lost has seen. */
  public KafkaSnapshot snapshot() {
    return snapshot;
  }

  /**
   * Marks each generation that has lost records as spent, as of the control topic's last refresh.
   *
   * @return why some selected topic needs a new generation, if one does
   */
  public Optional<String> run() {
    // Taken before the brokers are asked, so that a write in between is no loss.
    Map<Namespace, EndOffsets> seen =
        EndOffsets.furthest(
            Stream.concat(snapshot.ends().stream(), control.values(EndOffsets.ENTRIES)));
    seen.keySet()
        .removeIf(
            name ->
                !selection.includes(name)
                    || catalog.isRefused(name)
                    || control.get(Entries.REMOVALS, name).isPresent());
    List<TopicEntry> topics = catalog.writable(selection);
    Actual kafka = control.brokers().call(admin -> ask(admin, topics));
    Map<Namespace, EndOffsets> now =
        EndOffsets.furthest(topics.stream().map(it -> EndOffsets.of(it, kafka.ends)));
    Map<Namespace, Integer> lost = new HashMap<>();
    seen.forEach(
        (name, ends) -> {
          EndOffsets actual = now.get(name);
          if (actual == null || ends.areLostFrom(actual)) {
            lost.put(name, ends.generation());
          }
        });
    // With the control topic went the record of what was written since the last audit.
    long controlEnd = control.end();
    if (controlEnd < snapshot.controlEnd()) {
      snapshot.ends().stream()
          .filter(it -> seen.containsKey(it.namespace()))
          .forEach(it -> lost.merge(it.namespace(), it.generation(), Math::max));
    }
    lost.entrySet().removeIf(it -> it.getValue() <= catalog.spent(it.getKey()));
    if (!lost.isEmpty()) {
      LOG.warn(
          "Kafka no longer has all that capture wrote of {} collection(s), such as {}",
          lost.size(),
          Collections.min(lost.keySet()));
      catalog.spend(lost);
    }
    Optional<String> cause =
        topics.stream()
            .flatMap(topic -> kafka.faultOf(topic, catalog.spent(topic.namespace())).stream())
            .findFirst();
    if (cause.isEmpty() && lost.isEmpty()) {
      snapshot =
          new KafkaSnapshot(
              List.copyOf(
                  EndOffsets.furthest(Stream.concat(seen.values().stream(), now.values().stream()))
                      .values()),
              control.all(Lineage.ENTRIES),
              control.all(MaskResolver.UUIDS),
              controlEnd);
    }
    return cause.or(
        () -> lost.isEmpty() ? Optional.empty() : Optional.of("The control topic has gone back."));
  }

  private static Actual ask(Admin admin, List<TopicEntry> topics)
      throws ExecutionException, InterruptedException {
    Map<String, TopicDescription> there =
        KafkaClients.describe(admin, topics.stream().map(TopicEntry::topic).toList());
    List<TopicPartition> partitions = Offsets.existing(there, TopicEntry.partitionsOf(topics));
    return new Actual(there, Offsets.starts(admin, partitions), Offsets.ends(admin, partitions));
  }

  /** What the brokers say of the topics. */
  private record Actual(
      Map<String, TopicDescription> topics,
      Map<TopicPartition, Long> starts,
      Map<TopicPartition, Long> ends) {

    Optional<String> faultOf(TopicEntry topic, int spent) {
      TopicDescription actual = topics.get(topic.topic());
      String fault;
      if (actual == null || !topic.isSameTopic(actual)) {
        fault = "was deleted";
      } else if (topic.isCutShort(starts)) {
        fault = "has lost its oldest records";
      } else if (topic.generation() <= spent) {
        fault = "needs a new generation";
      } else {
        return Optional.empty();
      }
      return Optional.of("The topic %s %s.".formatted(topic.topic(), fault));
    }
  }
}
