package io.millrace.capture;

import io.millrace.capture.read.Batch;
import io.millrace.capture.source.CaptureSource;
import io.millrace.capture.source.Identity;
import io.millrace.capture.write.CaptureSink;
import io.millrace.schemas.pipeline.Pipeline;
import io.millrace.schemas.pipeline.PipelineFile;
import java.time.Duration;
import java.util.Set;
import java.util.UUID;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.ExternalizedCheckpointRetention;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** MongoDB to Kafka. */
public final class CaptureJob {
  private static final Logger LOG = LoggerFactory.getLogger(CaptureJob.class);

  private CaptureJob() {}

  /** For {@code flink run capture-job.jar FILE}. */
  public static void main(String[] args) throws Exception {
    if (args.length != 1) {
      throw new IllegalArgumentException("Give the pipeline file: flink run capture-job.jar FILE");
    }
    Pipeline pipeline = PipelineFile.read(args[0], Set.of(Pipeline.Side.CAPTURE), System.getenv());
    StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
    define(env, pipeline, UUID.randomUUID().toString());
    env.execute(pipeline.name() + "-capture");
  }

  /** A job may follow one with the same {@code instanceId} at once; any other must be silent. */
  public static void define(StreamExecutionEnvironment env, Pipeline pipeline, String instanceId) {
    pipeline.notices().forEach(notice -> LOG.info("{}", notice));
    env.configure(settings(pipeline));
    Identity identity = new Identity(instanceId, UUID.randomUUID().toString());
    env.fromSource(
            new CaptureSource(pipeline, identity),
            WatermarkStrategy.noWatermarks(),
            "MongoDB",
            Types.GENERIC(Batch.class))
        .uid("millrace-capture-source")
        .sinkTo(new CaptureSink(pipeline))
        .name("Kafka")
        .uid("millrace-capture-sink");
  }

  private static Configuration settings(Pipeline pipeline) {
    Configuration config = new Configuration();
    config.set(CoreOptions.DEFAULT_PARALLELISM, pipeline.job().parallelism());
    config.set(CheckpointingOptions.CHECKPOINTING_INTERVAL, pipeline.job().checkpointInterval());
    config.set(
        CheckpointingOptions.EXTERNALIZED_CHECKPOINT_RETENTION,
        ExternalizedCheckpointRetention.RETAIN_ON_CANCELLATION);
    // A reader hands batches to its own writer in one thread. That keeps each key's order, and
    // means that all it has emitted is committed by the time that it saves its state.
    config.set(PipelineOptions.OPERATOR_CHAINING, true);
    config.set(PipelineOptions.OBJECT_REUSE, true);
    config.set(PipelineOptions.GENERIC_TYPES, true);
    config.set(CheckpointingOptions.ENABLE_UNALIGNED, false);
    config.set(RestartStrategyOptions.RESTART_STRATEGY, "fixed-delay");
    config.set(RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_ATTEMPTS, Integer.MAX_VALUE);
    config.set(RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_DELAY, Duration.ofSeconds(1));
    return config;
  }
}
