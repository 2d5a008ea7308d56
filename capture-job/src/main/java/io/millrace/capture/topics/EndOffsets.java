package io.millrace.capture.topics;

import io.millrace.runtime.control.Entries;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.schemas.names.Namespace;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;

/**
 * How far a topic is known to have been written. Kafka has gone back if it has less. This is a
 * stored format.
 *
 * @param offsets by partition, the offset after the last record
 */
public record EndOffsets(
    Namespace namespace, String logId, int generation, Map<Integer, Long> offsets) {
  /** By subtask and collection: committed with the records that it covers. */
  public static final Entries<EndOffsets> ENTRIES = new Entries<>("end", EndOffsets.class);

  public static EndOffsets of(TopicEntry topic, Map<TopicPartition, Long> ends) {
    Map<Integer, Long> offsets = new TreeMap<>();
    topic.topicPartitions().stream()
        .filter(it -> ends.getOrDefault(it, 0L) > 0)
        .forEach(it -> offsets.put(it.partition(), ends.get(it)));
    return new EndOffsets(topic.namespace(), topic.logId(), topic.generation(), offsets);
  }

  /** For each collection, the furthest that any of these has come. */
  public static Map<Namespace, EndOffsets> furthest(Stream<EndOffsets> all) {
    return all.collect(
        Collectors.toMap(EndOffsets::namespace, it -> it, EndOffsets::and, TreeMap::new));
  }

  /** Whether some of these offsets are no longer taken, or a later generation than today's was. */
  public boolean areLostFrom(EndOffsets now) {
    if (!logId.equals(now.logId)) {
      return generation >= now.generation;
    }
    return offsets.entrySet().stream()
        .anyMatch(end -> end.getValue() > now.offsets.getOrDefault(end.getKey(), 0L));
  }

  private EndOffsets and(EndOffsets other) {
    if (!logId.equals(other.logId)) {
      return generation >= other.generation ? this : other;
    }
    Map<Integer, Long> both = new TreeMap<>(offsets);
    other.offsets.forEach((partition, end) -> both.merge(partition, end, Math::max));
    return new EndOffsets(namespace, logId, generation, both);
  }
}
