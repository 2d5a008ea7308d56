package io.millrace.runtime.kafka;

import io.millrace.runtime.retry.RestartException;
import io.millrace.runtime.retry.Timer;
import io.millrace.runtime.retry.UnavailableException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;

/** Reads the committed records of one topic, from given offsets to where it ended when asked. */
public final class TopicScan implements AutoCloseable {
  private static final Duration STALL = Duration.ofSeconds(15);

  private final Consumer<byte[], byte[]> consumer;
  private final Brokers brokers;
  private final TopicEntry topic;
  private final List<TopicPartition> partitions;
  private final Map<Integer, Long> positions = new HashMap<>();
  private final Map<Integer, Long> ends = new HashMap<>();

  TopicScan(Brokers brokers, TopicEntry topic, Map<Integer, Long> from) {
    this.brokers = brokers;
    this.topic = topic;
    partitions = topic.topicPartitions();
    partitions.forEach(p -> positions.put(p.partition(), from.getOrDefault(p.partition(), 0L)));
    extend();
    consumer =
        KafkaClients.consumer(
            KafkaClients.consumerProperties(brokers.settings(), Map.of("fetch.max.wait.ms", "50")));
    consumer.assign(partitions);
    partitions.forEach(p -> consumer.seek(p, from.getOrDefault(p.partition(), 0L)));
  }

  /**
   * Moves the end to where the topic ends now. That is past any open transaction, so a commit that
   * has returned is always seen, even if its marker has not yet reached the partition.
   */
  public void extend() {
    brokers.call(
        admin -> {
          TopicDescription now =
              KafkaClients.describe(admin, List.of(topic.topic())).get(topic.topic());
          if (now == null || !topic.isSameTopic(now)) {
            throw new RestartException("The topic " + topic.topic() + " was deleted.");
          }
          for (var end : Offsets.ends(admin, partitions).entrySet()) {
            Long earlier = ends.put(end.getKey().partition(), end.getValue());
            if (earlier != null && earlier > end.getValue()) {
              throw new RestartException("The topic " + topic.topic() + " has gone back.");
            }
          }
          return ends;
        });
  }

  public boolean isAtEnd() {
    return offsetsLeft() == 0;
  }

  public long offsetsLeft() {
    return ends.entrySet().stream()
        .mapToLong(end -> Math.max(0, end.getValue() - positions.getOrDefault(end.getKey(), 0L)))
        .sum();
  }

  /** Where each partition would be read from next. */
  public Map<Integer, Long> positions() {
    return Map.copyOf(positions);
  }

  /** The next records, which may be none where offsets were compacted away. */
  public ConsumerRecords<byte[], byte[]> poll() {
    return brokers.call(
        unused -> {
          for (Timer stall = Timer.start(STALL); !stall.isExpired(); ) {
            Map<Integer, Long> before = positions();
            ConsumerRecords<byte[], byte[]> records = consumer.poll(Duration.ofMillis(100));
            (records.isEmpty() ? partitions : records.partitions())
                .forEach(p -> advance(p, records.records(p)));
            if (!records.isEmpty() || !positions.equals(before) || isAtEnd()) {
              return records;
            }
          }
          extend();
          throw new UnavailableException(topic.topic() + " has a transaction open, or is offline");
        });
  }

  /** It must not fail, since the consumer would not give these records to a second attempt. */
  private void advance(TopicPartition partition, List<ConsumerRecord<byte[], byte[]>> records) {
    try {
      positions.put(partition.partition(), consumer.position(partition, Duration.ZERO));
    } catch (KafkaException unknownWhileTheLeaderChanges) {
      records.forEach(record -> positions.put(partition.partition(), record.offset() + 1));
    }
  }

  @Override
  public void close() {
    consumer.close(Duration.ZERO);
  }
}
