package io.millrace.load;

import io.millrace.schemas.MillraceException;
import io.millrace.schemas.Patience;
import io.millrace.schemas.control.Gauges;
import io.millrace.schemas.control.Report;
import io.millrace.schemas.control.Reporter;
import io.millrace.schemas.pipeline.Pipeline;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.execution.SuppressRestartsException;

/** What one part of the job works with, from its start to its next restart. */
public record Attempt(Servers servers, Reporter reporter) implements AutoCloseable {
  public static Attempt open(
      Pipeline pipeline, String role, int subtask, int parallelism, MetricGroup metrics) {
    Servers servers = Servers.open(pipeline, Patience.endless());
    MetricGroup ours = metrics.addGroup("millrace");
    Reporter reporter =
        new Reporter(
            servers.control(),
            servers.patience(),
            new Reporter.Part(Pipeline.Side.LOAD, role, subtask, parallelism),
            (collection, metric, value) -> {
              MetricGroup group =
                  collection.equals(Report.JOB) ? ours : ours.addGroup("collection", collection);
              Gauges.show(
                  group,
                  metric,
                  value::getAsLong,
                  latest -> group.gauge(metric, (Gauge<?>) latest::get));
            });
    reporter.start();
    return new Attempt(servers, reporter);
  }

  /** Reports a failure, and gives it the form that tells Flink whether a restart can help. */
  public RuntimeException failure(Throwable cause) {
    return forFlink(reporter.failing(cause));
  }

  public static RuntimeException forFlink(RuntimeException failure) {
    return failure instanceof MillraceException ? new SuppressRestartsException(failure) : failure;
  }

  @Override
  public void close() {
    servers.patience().close();
    reporter.close();
    servers.close();
  }
}
