package io.millrace.load.source;

import io.millrace.runtime.retry.Timer;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the offsets to commit to load's consumer group: those of complete checkpoints, where they
 * have moved. So an idle partition costs Kafka next to nothing.
 */
final class GroupOffsets {
  private final NavigableMap<Long, Map<TopicPartition, Long>> byCheckpoint = new TreeMap<>();
  private final Map<TopicPartition, Long> committed = new ConcurrentHashMap<>();

  /** Kafka forgets an offset that is not committed again, and someone may delete the group. */
  private final Timer refresh = Timer.start(Duration.ofMinutes(5));

  void saved(long checkpoint, Map<TopicPartition, Long> offsets) {
    byCheckpoint.put(checkpoint, offsets);
    // Checkpoints can fail for as long as their disk is full.
    byCheckpoint.headMap(checkpoint - 1).clear();
  }

  Map<TopicPartition, OffsetAndMetadata> due(long completeCheckpoint) {
    if (refresh.resetIfExpired()) {
      committed.clear();
    }
    Map<TopicPartition, OffsetAndMetadata> due = new HashMap<>();
    byCheckpoint
        .getOrDefault(completeCheckpoint, Map.of())
        .forEach(
            (partition, offset) -> {
              if (!offset.equals(committed.get(partition))) {
                due.put(partition, new OffsetAndMetadata(offset));
              }
            });
    return due;
  }

  /** For the consumer's thread. */
  void answered(Map<TopicPartition, OffsetAndMetadata> offsets, @Nullable Exception failure) {
    if (failure == null) {
      offsets.forEach((partition, offset) -> committed.put(partition, offset.offset()));
    }
  }
}
