package io.millrace.load.source;

import java.util.Map;
import java.util.Properties;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.connector.kafka.source.metrics.KafkaSourceReaderMetrics;
import org.apache.flink.connector.kafka.source.reader.KafkaPartitionSplitReader;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.OffsetCommitCallback;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.WakeupException;

/** The connector's reader, whose commit outlives a wake-up that was meant for its poll. */
final class WakeableSplitReader extends KafkaPartitionSplitReader {
  WakeableSplitReader(
      Properties properties, SourceReaderContext context, KafkaSourceReaderMetrics metrics) {
    super(properties, context, metrics);
  }

  @Override
  public void notifyCheckpointComplete(
      Map<TopicPartition, OffsetAndMetadata> offsets, OffsetCommitCallback callback) {
    try {
      super.notifyCheckpointComplete(offsets, callback);
    } catch (WakeupException e) {
      // The next checkpoint commits them.
      callback.onComplete(offsets, e);
    }
  }
}
