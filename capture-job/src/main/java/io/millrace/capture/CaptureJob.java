package io.millrace.capture;

import io.millrace.capture.change.ChangeBatch;
import io.millrace.capture.lease.JobIdentity;
import io.millrace.capture.sink.CaptureSink;
import io.millrace.capture.source.CaptureSource;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.flink.JobSetup;
import java.time.Duration;
import java.util.UUID;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** MongoDB to Kafka. */
public final class CaptureJob {
  private static final Logger LOG = LoggerFactory.getLogger(CaptureJob.class);

  private CaptureJob() {}

  /** For {@code flink run capture-job.jar FILE}. */
  public static void main(String[] args) throws Exception {
    JobSetup.run(
        args,
        Pipeline.Side.CAPTURE,
        (env, pipeline) -> define(env, pipeline, UUID.randomUUID().toString()));
  }

  /** A job may follow one with the same {@code instanceId} at once; any other must be silent. */
  public static void define(StreamExecutionEnvironment env, Pipeline pipeline, String instanceId) {
    pipeline.notices().forEach(notice -> LOG.info("{}", notice));
    JobSetup setup = new JobSetup(pipeline, Pipeline.Side.CAPTURE);
    env.configure(setup.settings(Duration.ofSeconds(1)));
    var source =
        new CaptureSource(pipeline, new JobIdentity(instanceId, UUID.randomUUID().toString()));
    setup.connect(env, ChangeBatch.class, "MongoDB", source, "Kafka", new CaptureSink(pipeline));
  }
}
