package io.millrace.runtime.metrics;

import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Report;
import io.millrace.runtime.control.Reports;
import io.millrace.runtime.retry.Timer;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs what all of a job's writers have done since it started, whenever that has changed. */
public final class ProgressLogger {
  private static final Logger LOG = LoggerFactory.getLogger(ProgressLogger.class);

  private final ControlTopic control;
  private final Pipeline.Side job;
  private final long sinceMillis;
  private final Timer period = Timer.start(Duration.ofSeconds(10));
  private String logged = "";

  public ProgressLogger(ControlTopic control, Pipeline.Side job, Clock clock) {
    this.control = control;
    this.job = job;
    sinceMillis = clock.millis();
  }

  /** Reads the reports as of the control topic's last refresh. */
  public void logIfDue() {
    if (!period.resetIfExpired()) {
      return;
    }
    String line =
        line(
            Reports.of(control, job.label()).values().stream()
                .filter(report -> report.atMillis() > sinceMillis)
                .flatMap(report -> report.collections().values().stream())
                .toList());
    // A restart sets the counts to zero, which is no news.
    if (!line.equals(logged) && !line.equals(line(List.of()))) {
      logged = line;
      LOG.info("{}", line);
    }
  }

  private String line(List<Report.Section> sections) {
    return switch (job) {
      case CAPTURE ->
          "Captured so far: %s documents, %s changes"
              .formatted(
                  sum(sections, Metric.READS),
                  sum(sections, Metric.CREATES, Metric.UPDATES, Metric.DELETES));
      case LOAD -> "Loaded so far: %s rows".formatted(sum(sections, Metric.ROWS));
    };
  }

  private static String sum(List<Report.Section> sections, Metric... metrics) {
    long sum =
        Stream.of(metrics)
            .flatMap(it -> sections.stream().map(s -> s.figures().getOrDefault(it.key(), 0L)))
            .reduce(0L, Long::sum);
    return String.format(Locale.ROOT, "%,d", sum);
  }
}
