package io.millrace.load.source;

import io.millrace.load.sink.Delivery;
import io.millrace.schemas.kafka.KafkaClients;
import io.millrace.schemas.kafka.ValueBytes;
import io.millrace.schemas.pipeline.Pipeline;
import java.util.List;
import java.util.Map;
import java.util.Properties;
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
public final class LoadSource implements Source<Delivery, KafkaPartitionSplit, LoadState> {
  private static final long serialVersionUID = 1L;

  private final Pipeline pipeline;

  public LoadSource(Pipeline pipeline) {
    this.pipeline = pipeline;
  }

  /** The consumer group whose offsets say what is in ClickHouse. Load resumes from checkpoints. */
  public static String group(Pipeline pipeline) {
    return "millrace-" + pipeline.name() + "-load";
  }

  @Override
  public Boundedness getBoundedness() {
    return Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public SourceReader<Delivery, KafkaPartitionSplit> createReader(SourceReaderContext context) {
    Properties properties = new Properties();
    properties.putAll(
        KafkaClients.consumerProperties(
            pipeline.kafka(),
            Map.of(
                "fetch.max.bytes",
                KafkaClients.fetchBytes(context.currentParallelism()),
                "fetch.max.wait.ms",
                "200")));
    properties.put("group.id", group(pipeline));
    properties.put("key.deserializer", ByteArrayDeserializer.class.getName());
    properties.put("value.deserializer", ValueBytes.class.getName());
    properties.put(KafkaSourceOptions.CLIENT_ID_PREFIX.key(), group(pipeline));
    properties.put(KafkaSourceOptions.REGISTER_KAFKA_CONSUMER_METRICS.key(), "false");
    return LoadReader.create(properties, context, new RestoreChecks(pipeline));
  }

  @Override
  public SplitEnumerator<KafkaPartitionSplit, LoadState> createEnumerator(
      SplitEnumeratorContext<KafkaPartitionSplit> context) {
    return restoreEnumerator(context, new LoadState(Map.of(), List.of()));
  }

  @Override
  public SplitEnumerator<KafkaPartitionSplit, LoadState> restoreEnumerator(
      SplitEnumeratorContext<KafkaPartitionSplit> context, LoadState state) {
    return new Coordinator(pipeline, context, state);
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
