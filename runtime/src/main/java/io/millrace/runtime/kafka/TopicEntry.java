package io.millrace.runtime.kafka;

import io.millrace.schemas.names.Namespace;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * A collection's topic, as capture made it.
 *
 * @param topicId Kafka's id, which changes when a topic is deleted and made again
 * @param partitions the count that keys are spread over, whatever is added later
 * @param generation grows whenever offsets may be used again, so that later ones outrank earlier
 * @param needsResync whether the collection may hold documents that the generation began without
 * @param masking a fingerprint of the masking rules that the records were written under
 * @param generationId random, so that a number which is given twice can be told apart
 * @param startOffsets the sum of the partitions' first offsets when the generation began
 */
public record TopicEntry(
    Namespace namespace,
    String topic,
    String topicId,
    int partitions,
    int generation,
    boolean needsResync,
    String masking,
    @Nullable String generationId,
    long startOffsets) {
  private static final int OFFSET_BITS = 40;

  /** A row's {@code _version}, unsigned: the record's offset under its generation. */
  public static long version(int generation, long offset) {
    return (long) generation << OFFSET_BITS | offset;
  }

  /** An offset stands for the same record for as long as this is the same. */
  public String logId() {
    return generationId == null ? topicId : generationId;
  }

  public boolean isSameTopic(TopicDescription actual) {
    return topicId.equals(actual.topicId().toString());
  }

  /** Whether retention has removed records. Compaction never moves a partition's first offset. */
  public boolean isCutShort(Map<TopicPartition, Long> starts) {
    return sumOf(starts, topic, partitions) > startOffsets;
  }

  public TopicEntry withMasking(String fingerprint) {
    return new TopicEntry(
        namespace,
        topic,
        topicId,
        partitions,
        generation,
        needsResync,
        fingerprint,
        generationId,
        startOffsets);
  }

  public static List<TopicPartition> partitionsOf(Collection<TopicEntry> topics) {
    return topics.stream().flatMap(it -> it.topicPartitions().stream()).toList();
  }

  public List<TopicPartition> topicPartitions() {
    return IntStream.range(0, partitions).mapToObj(p -> new TopicPartition(topic, p)).toList();
  }

  public String keySubject() {
    return topic + "-key";
  }

  public String valueSubject() {
    return topic + "-value";
  }

  /** The sum of the offsets of a topic's first partitions. */
  public static long sumOf(Map<TopicPartition, Long> offsets, String topic, int partitions) {
    return IntStream.range(0, partitions)
        .mapToLong(p -> offsets.getOrDefault(new TopicPartition(topic, p), 0L))
        .sum();
  }
}
