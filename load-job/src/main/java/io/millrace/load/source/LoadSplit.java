package io.millrace.load.source;

import io.millrace.load.table.TopicReady;
import io.millrace.runtime.kafka.TopicEntry;
import java.util.Map;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.kafka.common.TopicPartition;

/** One partition of a collection's topic, with its bookmark. */
final class LoadSplit extends KafkaPartitionSplit {
  /** A split as checkpoints have it. A release may add a field, but never change one. */
  record Stored(String collection, String topic, int partition, Bookmark bookmark) {}

  static final SimpleVersionedSerializer<KafkaPartitionSplit> SERIALIZER =
      new JsonSerializer<>(Stored.class, split -> ((LoadSplit) split).stored, LoadSplit::new);

  final Stored stored;

  LoadSplit(Stored stored) {
    this(stored, stored.bookmark.start());
  }

  private LoadSplit(Stored stored, long startingOffset) {
    super(new TopicPartition(stored.topic, stored.partition), startingOffset);
    this.stored = stored;
  }

  /**
   * The split, starting early enough to meet the last record that it has had. It starts at an
   * offset that is there, since the connector fails if it is woken while its consumer looks for
   * one.
   */
  LoadSplit fromLastRecord(TopicReady ready, RestoreChecks.Extent extent) {
    long wanted = stored.bookmark.firstNeeded(ready);
    return new LoadSplit(stored, Math.max(extent.start(), Math.min(wanted, extent.end())));
  }

  static LoadSplit fresh(TopicEntry topic, int partition) {
    return new LoadSplit(
        new Stored(
            topic.namespace().toString(),
            topic.topic(),
            partition,
            new Bookmark(topic.logId(), Map.of(), null)));
  }

  LoadSplit with(Bookmark bookmark) {
    return new LoadSplit(new Stored(stored.collection, stored.topic, stored.partition, bookmark));
  }
}
