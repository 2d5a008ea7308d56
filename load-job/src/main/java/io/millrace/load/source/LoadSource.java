package io.millrace.load.source;

import io.millrace.load.sink.RoutedRecord;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.kafka.KafkaClients;
import io.millrace.runtime.kafka.TopicNames;
import io.millrace.runtime.kafka.ValueBytes;
import java.time.Clock;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.UUID;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.connector.kafka.source.KafkaSourceOptions;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Reads the committed records of every topic that capture has announced. */
public final class LoadSource implements Source<RoutedRecord, KafkaPartitionSplit, LoadState> {
  private static final long serialVersionUID = 1L;

  private final Pipeline pipeline;
  private final String submission = UUID.randomUUID().toString();

  public LoadSource(Pipeline pipeline) {
    this.pipeline = pipeline;
  }

  @Override
  public Boundedness getBoundedness() {
    return Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public SourceReader<RoutedRecord, KafkaPartitionSplit> createReader(SourceReaderContext context) {
    Clock clock = Clock.systemUTC();
    Properties properties = new Properties();
    properties.putAll(
        KafkaClients.consumerProperties(
            pipeline.kafka(),
            Map.of(
                "fetch.max.bytes",
                KafkaClients.fetchBytes(context.currentParallelism()),
                "fetch.max.wait.ms",
                "200")));
    String group = TopicNames.loadGroup(pipeline.name());
    properties.put("group.id", group);
    properties.put("key.deserializer", ByteArrayDeserializer.class.getName());
    properties.put("value.deserializer", ValueBytes.class.getName());
    properties.put(KafkaSourceOptions.CLIENT_ID_PREFIX.key(), group);
    properties.put(KafkaSourceOptions.REGISTER_KAFKA_CONSUMER_METRICS.key(), "false");
    return LoadReader.create(
        pipeline.kafka(), properties, context, new RestoreChecks(pipeline, clock), clock);
  }

  @Override
  public SplitEnumerator<KafkaPartitionSplit, LoadState> createEnumerator(
      SplitEnumeratorContext<KafkaPartitionSplit> context) {
    return restoreEnumerator(context, new LoadState(Map.of(), List.of()));
  }

  @Override
  public SplitEnumerator<KafkaPartitionSplit, LoadState> restoreEnumerator(
      SplitEnumeratorContext<KafkaPartitionSplit> context, LoadState state) {
    return new LoadEnumerator(pipeline, submission, context, state, Clock.systemUTC());
  }

  @Override
  public SimpleVersionedSerializer<KafkaPartitionSplit> getSplitSerializer() {
    return LoadSplit.SERIALIZER;
  }

  @Override
  public SimpleVersionedSerializer<LoadState> getEnumeratorCheckpointSerializer() {
    return LoadState.SERIALIZER;
  }
}
