package io.millrace.capture;

import io.millrace.schemas.MillraceException;
import io.millrace.schemas.Patience;
import io.millrace.schemas.control.ControlTopic;
import io.millrace.schemas.control.Figure;
import io.millrace.schemas.control.Gauges;
import io.millrace.schemas.control.Report;
import io.millrace.schemas.control.Reporter;
import io.millrace.schemas.pipeline.Pipeline;
import java.util.concurrent.CancellationException;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.execution.SuppressRestartsException;

/** What one part of the job works with, from its start to its next restart. */
public record Attempt(Pipeline pipeline, Patience patience, ControlTopic control, Reporter reporter)
    implements AutoCloseable {

  public static Attempt open(
      Pipeline pipeline, String role, int subtask, int parallelism, MetricGroup metrics) {
    Patience patience = Patience.endless();
    ControlTopic control = ControlTopic.latest(pipeline, patience);
    Reporter reporter =
        new Reporter(
            control,
            patience,
            new Reporter.Part(Pipeline.Side.CAPTURE, role, subtask, parallelism),
            gauges(metrics));
    return new Attempt(pipeline, patience, control, reporter);
  }

  /** Shows a part as stuck until its attempt is open. */
  public static void showAsStuck(MetricGroup metrics) {
    gauges(metrics).register(Report.JOB, Figure.STUCK.metric(), () -> 1);
  }

  private static Reporter.Metrics gauges(MetricGroup metrics) {
    MetricGroup ours = metrics.addGroup("millrace");
    return (collection, metric, value) -> {
      MetricGroup group =
          collection.equals(Report.JOB) ? ours : ours.addGroup("collection", collection);
      Gauges.show(
          group, metric, value::getAsLong, latest -> group.gauge(metric, (Gauge<?>) latest::get));
    };
  }

  /** Reports a failure, and gives it the form that tells Flink whether a restart can help. */
  public RuntimeException failure(Throwable cause) {
    return forFlink(cause instanceof CancellationException stop ? stop : reporter.failing(cause));
  }

  public static RuntimeException forFlink(RuntimeException failure) {
    return failure instanceof MillraceException ? new SuppressRestartsException(failure) : failure;
  }

  @Override
  public void close() {
    patience.close();
    reporter.close();
    control.close();
  }
}
