package io.millrace.capture.source;

import io.millrace.capture.Attempt;
import io.millrace.capture.topics.EndOffsets;
import io.millrace.capture.topics.Lineage;
import io.millrace.capture.topics.Masks;
import io.millrace.capture.topics.TopicKeeper;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.control.ControlTopic;
import io.millrace.schemas.control.Generations;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.kafka.KafkaClients;
import io.millrace.schemas.kafka.Offsets;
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

/** Checks that Kafka still has all that capture has written. One thread calls {@link #run}. */
final class KafkaAudit {
  private static final Logger LOG = LoggerFactory.getLogger(KafkaAudit.class);

  private final Attempt attempt;
  private final ControlTopic control;
  private volatile Memory memory;

  KafkaAudit(Attempt attempt, Memory saved) {
    this.attempt = attempt;
    control = attempt.control();
    memory = saved;
  }

  Memory memory() {
    return memory;
  }

  /**
   * Marks each generation that has lost records as spent, as of the control topic's last refresh.
   *
   * @return why some selected topic needs a new generation, if one does
   */
  Optional<String> run() {
    // Taken before the brokers are asked, so that a write in between is no loss.
    Map<Namespace, EndOffsets> seen =
        EndOffsets.furthest(
            Stream.concat(
                memory.ends().stream(), control.all(EndOffsets.ENTRIES).values().stream()));
    seen.keySet().removeIf(name -> !attempt.pipeline().source().selection().includes(name));
    List<TopicEntry> topics = TopicKeeper.selected(attempt);
    Brokers brokers = attempt.patience().call(KafkaClients.SERVER, () -> ask(topics));
    Map<Namespace, EndOffsets> now =
        EndOffsets.furthest(topics.stream().map(it -> EndOffsets.of(it, brokers.ends)));
    Map<Namespace, Integer> lost = new HashMap<>();
    seen.forEach(
        (name, ends) -> {
          EndOffsets actual = now.get(name);
          if ((actual == null || ends.areLostFrom(actual))
              && ends.generation() > Generations.spent(control, name)) {
            lost.put(name, ends.generation());
          }
        });
    if (!lost.isEmpty()) {
      LOG.warn(
          "Kafka no longer has all that capture wrote of {} collection(s), such as {}",
          lost.size(),
          Collections.min(lost.keySet()));
      Generations.spend(control, lost);
    }
    Optional<String> cause =
        topics.stream().flatMap(topic -> brokers.faultOf(topic, control).stream()).findFirst();
    if (cause.isEmpty() && lost.isEmpty()) {
      memory =
          new Memory(
              List.copyOf(
                  EndOffsets.furthest(Stream.concat(seen.values().stream(), now.values().stream()))
                      .values()),
              control.all(Lineage.ENTRIES),
              control.all(Masks.UUIDS));
    }
    return cause.or(
        () -> lost.isEmpty() ? Optional.empty() : Optional.of("The control topic has gone back."));
  }

  private Brokers ask(List<TopicEntry> topics) throws ExecutionException, InterruptedException {
    Admin admin = control.admin();
    Map<String, TopicDescription> there =
        KafkaClients.describe(admin, topics.stream().map(TopicEntry::topic).toList());
    List<TopicPartition> partitions =
        Offsets.existing(
            there, topics.stream().flatMap(it -> it.topicPartitions().stream()).toList());
    return new Brokers(there, Offsets.starts(admin, partitions), Offsets.ends(admin, partitions));
  }

  /** What the brokers say of the topics. */
  private record Brokers(
      Map<String, TopicDescription> topics,
      Map<TopicPartition, Long> starts,
      Map<TopicPartition, Long> ends) {

    Optional<String> faultOf(TopicEntry topic, ControlTopic control) {
      TopicDescription actual = topics.get(topic.topic());
      String fault;
      if (actual == null || !topic.isSameTopic(actual)) {
        fault = "was deleted";
      } else if (topic.isCutShort(starts)) {
        fault = "has lost its oldest records";
      } else if (Generations.isSpent(control, topic)) {
        fault = "needs a new generation";
      } else {
        return Optional.empty();
      }
      return Optional.of("The topic %s %s.".formatted(topic.topic(), fault));
    }
  }
}
