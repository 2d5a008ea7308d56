package io.millrace.runtime.flink;

import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.PipelineFile;
import java.time.Duration;
import java.util.Set;
import java.util.function.BiConsumer;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.ExternalizedCheckpointRetention;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.core.execution.CheckpointingMode;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** How both jobs are set up: one source, with its sink chained to it. */
public record JobSetup(Pipeline pipeline, Pipeline.Side side) {
  /** Runs a job for {@code flink run}, whose one argument is the pipeline file. */
  public static void run(
      String[] args, Pipeline.Side side, BiConsumer<StreamExecutionEnvironment, Pipeline> define)
      throws Exception {
    if (args.length != 1) {
      throw new IllegalArgumentException(
          "Give the pipeline file: flink run %s-job.jar FILE".formatted(side.label()));
    }
    Pipeline pipeline = PipelineFile.read(args[0], Set.of(side), System.getenv());
    StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
    define.accept(env, pipeline);
    env.execute(pipeline.name() + "-" + side.label());
  }

  /** The settings of both jobs, for each to add its own to. */
  public Configuration settings(Duration restartDelay) {
    Configuration config = new Configuration();
    config.set(CoreOptions.DEFAULT_PARALLELISM, pipeline.job().parallelism());
    config.set(CheckpointingOptions.CHECKPOINTING_INTERVAL, pipeline.job().checkpointInterval());
    // A cluster's own pause would keep an idle position, and a resync's next phase, waiting.
    config.set(CheckpointingOptions.MIN_PAUSE_BETWEEN_CHECKPOINTS, Duration.ZERO);
    // Flink keeps each checkpoint's timer for this long, even once the checkpoint is complete.
    config.set(CheckpointingOptions.CHECKPOINTING_TIMEOUT, Duration.ofMinutes(10));
    config.set(
        CheckpointingOptions.EXTERNALIZED_CHECKPOINT_RETENTION,
        ExternalizedCheckpointRetention.RETAIN_ON_CANCELLATION);
    // A reader hands records to its own writer in one thread, with no copy and no serializer. That
    // keeps each key's order, and means that all it has emitted is stored when it saves its state.
    config.set(PipelineOptions.OPERATOR_CHAINING, true);
    config.set(PipelineOptions.OBJECT_REUSE, true);
    config.set(PipelineOptions.GENERIC_TYPES, true);
    config.set(CheckpointingOptions.CHECKPOINTING_CONSISTENCY_MODE, CheckpointingMode.EXACTLY_ONCE);
    config.set(CheckpointingOptions.ENABLE_UNALIGNED, false);
    config.set(RestartStrategyOptions.RESTART_STRATEGY, "fixed-delay");
    config.set(RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_ATTEMPTS, Integer.MAX_VALUE);
    config.set(RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_DELAY, restartDelay);
    return config;
  }

  /** Adds the two operators. Savepoints know them by their ids, so those never change. */
  public <T> void connect(
      StreamExecutionEnvironment env,
      Class<T> type,
      String from,
      Source<T, ?, ?> source,
      String to,
      Sink<T> sink) {
    env.fromSource(source, WatermarkStrategy.noWatermarks(), from, Types.GENERIC(type))
        .uid("millrace-" + side.label() + "-source")
        .sinkTo(sink)
        .name(to)
        .uid("millrace-" + side.label() + "-sink");
  }
}
