package io.millrace.schemas.control;

import io.millrace.schemas.Namespace;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.TopicPartition;

/**
 * A collection's topic, as capture made it.
 *
 * @param topicId Kafka's id, which changes when a topic is deleted and made again
 * @param partitions the count that keys are spread over, whatever is added later
 * @param generation grows each time the topic is made, so that its offsets outrank earlier ones
 * @param needsResync whether the collection may hold documents that the topic began without
 * @param masking a fingerprint of the masking rules that the records were written under
 */
public record TopicEntry(
    Namespace namespace,
    String topic,
    String topicId,
    int partitions,
    int generation,
    boolean needsResync,
    String masking) {

  private static final int OFFSET_BITS = 40;

  /** A row's {@code _version}, unsigned: the record's offset under its generation. */
  public static long version(int generation, long offset) {
    return (long) generation << OFFSET_BITS | offset;
  }

  public boolean isSameTopic(TopicDescription actual) {
    return topicId.equals(actual.topicId().toString());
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
}
