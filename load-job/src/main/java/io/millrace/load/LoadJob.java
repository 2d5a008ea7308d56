package io.millrace.load;

import io.millrace.load.check.LoadChecks;
import io.millrace.load.sink.LoadSink;
import io.millrace.load.sink.RoutedRecord;
import io.millrace.load.source.LoadSource;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.flink.JobSetup;
import java.time.Duration;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Kafka to ClickHouse. */
public final class LoadJob {

  private LoadJob() {}

  /** For {@code flink run load-job.jar FILE}. */
  public static void main(String[] args) throws Exception {
    JobSetup.run(args, Pipeline.Side.LOAD, LoadJob::define);
  }

  /** Adds the job to an environment. It runs {@link LoadChecks} itself when it starts. */
  public static void define(StreamExecutionEnvironment env, Pipeline pipeline) {
    JobSetup setup = new JobSetup(pipeline, Pipeline.Side.LOAD);
    Configuration config = setup.settings(Duration.ofMillis(500));
    // A checkpoint waits for ClickHouse, and a restart would not bring ClickHouse back.
    config.set(CheckpointingOptions.TOLERABLE_FAILURE_NUMBER, Integer.MAX_VALUE - 1);
    // Nothing is read while a checkpoint waits for its inserts, so reading needs a turn.
    config.set(
        CheckpointingOptions.MIN_PAUSE_BETWEEN_CHECKPOINTS,
        pipeline.job().checkpointInterval().dividedBy(2));
    env.configure(config);
    setup.connect(
        env,
        RoutedRecord.class,
        "Kafka",
        new LoadSource(pipeline),
        "ClickHouse",
        new LoadSink(pipeline));
  }
}
