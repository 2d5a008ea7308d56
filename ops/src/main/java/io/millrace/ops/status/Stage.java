package io.millrace.ops.status;

import io.millrace.runtime.config.Pipeline.Side;
import io.millrace.runtime.control.Entries.Failure;
import io.millrace.runtime.control.Report;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * How one job is doing. It runs only if every part of it says so: silence is never health.
 *
 * @param problem why it is stuck, or what is known of why it stopped
 */
public record Stage(State state, @Nullable String problem) {
  /** Longer than a job waits between restarts, so that a restart loop never looks healthy. */
  private static final long RECENT_FAILURE_MILLIS = 30_000;

  /** Whether a job makes progress. */
  public enum State {
    RUNNING,
    STUCK,
    STOPPED;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  static Stage of(Side job, ControlSnapshot control) {
    Map<String, Report> reports = control.reportsOf(job);
    Optional<Failure> failure = Optional.ofNullable(control.failures().get(job.label()));
    Optional<String> failed =
        failure.map(
            it -> "failed %s ago: %s".formatted(control.since(it.atMillis()), it.message()));
    if (failure
        .filter(it -> control.nowMillis() - it.atMillis() < RECENT_FAILURE_MILLIS)
        .isPresent()) {
      return new Stage(State.STUCK, failed.orElseThrow());
    }
    if (reports.values().stream().noneMatch(control::isLive)) {
      Optional<Report> last = newest(reports);
      boolean failedLast =
          failure.isPresent()
              && failure.get().atMillis() + Report.STALE_MILLIS
                  > last.map(Report::atMillis).orElse(0L);
      return new Stage(State.STOPPED, failedLast ? failed.orElseThrow() : silence(last, control));
    }
    return reports.values().stream()
        .filter(control::isLive)
        .map(Report::problem)
        .filter(Objects::nonNull)
        .findFirst()
        .or(() -> silentPart(job, reports, control))
        .map(problem -> new Stage(State.STUCK, problem))
        .orElse(new Stage(State.RUNNING, null));
  }

  private static String silence(Optional<Report> last, ControlSnapshot control) {
    if (last.isEmpty()) {
      return "it has never reported";
    }
    long at = last.get().atMillis();
    if (at - control.nowMillis() >= Report.STALE_MILLIS) {
      return "its last report is dated in the future: set the machines' clocks";
    }
    return (last.get().stopped() ? "it was stopped %s ago" : "its last report was %s ago")
        .formatted(control.since(at));
  }

  private static Optional<String> silentPart(
      Side job, Map<String, Report> reports, ControlSnapshot control) {
    for (String role : roles(job)) {
      Report first = reports.get(role + "/0");
      Optional<String> silent =
          IntStream.range(0, first == null ? 1 : first.parallelism())
              .mapToObj(subtask -> role + "/" + subtask)
              .filter(
                  part -> Optional.ofNullable(reports.get(part)).filter(control::isLive).isEmpty())
              .findFirst();
      if (silent.isPresent()) {
        return Optional.of(
            "its %s does not report: the job is starting, or see its log".formatted(silent.get()));
      }
    }
    return Optional.empty();
  }

  private static List<String> roles(Side job) {
    return switch (job) {
      case CAPTURE -> List.of("coordinator", "reader", "writer");
      case LOAD -> List.of("coordinator", "writer");
    };
  }

  private static Optional<Report> newest(Map<String, Report> reports) {
    return reports.values().stream().max(Comparator.comparingLong(Report::atMillis));
  }
}
