package io.millrace.load;

import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.PipelineFile;
import java.util.Map;
import java.util.Set;

/** Pipelines for tests that reach no server. */
public final class TestPipelines {
  private TestPipelines() {}

  /** {@code sink} is more keys of that section, and {@code rest} is further sections. */
  public static Pipeline of(String sink, String rest) {
    return PipelineFile.read(
        """
        kafka: {bootstrap.servers: "127.0.0.1:1", registry.url: "http://127.0.0.1:1"}
        pipeline: {name: shop}
        sink: {jdbc-url: "jdbc:clickhouse://127.0.0.1:1"%s}
        """
                .formatted(sink.isEmpty() ? "" : ", " + sink)
            + rest,
        Set.of(Pipeline.Side.LOAD),
        Map.of());
  }
}
