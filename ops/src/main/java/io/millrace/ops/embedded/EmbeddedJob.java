package io.millrace.ops.embedded;

import io.millrace.runtime.config.Pipeline;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * A job that embedded Flink can run.
 *
 * @param name also the name of its folder under {@code pipeline.state-dir}
 */
public record EmbeddedJob(String name, Definition definition) {
  /** Adds a job's operators and settings to an environment. */
  public interface Definition {
    /** {@code instanceId} is the same across restarts, and differs for a copy of the state. */
    void define(StreamExecutionEnvironment env, Pipeline pipeline, String instanceId);
  }
}
