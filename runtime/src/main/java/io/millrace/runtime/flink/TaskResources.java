package io.millrace.runtime.flink;

import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.metrics.Metric;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.runtime.retry.Failures;
import io.millrace.runtime.retry.Retrier;
import io.millrace.schemas.MillraceException;
import java.time.Clock;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.jspecify.annotations.Nullable;

/**
 * Opens and closes what an enumerator, a reader or a writer needs until its next restart. Only they
 * hold one: each hands its helpers the parts that those use.
 */
public record TaskResources(
    Clock clock, Retrier retrier, ControlTopic control, StatusReporter reporter)
    implements AutoCloseable {
  public static TaskResources open(
      Pipeline pipeline, StatusReporter.Part part, MetricGroup metrics) {
    Clock clock = Clock.systemUTC();
    Retrier retrier = Retrier.endless();
    ControlTopic control = ControlTopic.latest(pipeline, retrier);
    return new TaskResources(
        clock,
        retrier,
        control,
        new StatusReporter(control, retrier, part, gauges(metrics), clock));
  }

  /** Shows a part as stuck until its resources are open. */
  public static void showAsStuck(MetricGroup metrics) {
    gauges(metrics).register(StatusReporter.Scope.JOB, Metric.STUCK.key(), () -> 1);
  }

  /** Reports a failure, and gives it the form that tells Flink whether a restart can help. */
  public RuntimeException failure(Throwable cause) {
    return forFlink(reporter.failing(cause));
  }

  public static RuntimeException forFlink(RuntimeException failure) {
    return failure instanceof MillraceException ? new SuppressRestartsException(failure) : failure;
  }

  /** Fails the job from a background thread of its enumerator, whose resources may not be open. */
  public static void failJob(
      SplitEnumeratorContext<?> context, @Nullable TaskResources resources, Throwable cause) {
    Throwable exception = cause instanceof Error ? new IllegalStateException(cause) : cause;
    RuntimeException failure =
        resources == null ? forFlink(Failures.unchecked(exception)) : resources.failure(exception);
    context.runInCoordinatorThread(
        () -> {
          throw failure;
        });
  }

  private static StatusReporter.GaugeRegistry gauges(MetricGroup metrics) {
    MetricGroup ours = metrics.addGroup("millrace");
    return (scope, metric, value) -> {
      MetricGroup group =
          scope.equals(StatusReporter.Scope.JOB)
              ? ours
              : ours.addGroup(scope.label(), scope.name());
      Gauges.show(group, group, metric, value::getAsLong);
    };
  }

  @Override
  public void close() {
    retrier.close();
    reporter.close();
    control.close();
  }
}
