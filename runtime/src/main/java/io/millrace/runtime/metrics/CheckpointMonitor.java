package io.millrace.runtime.metrics;

import io.millrace.runtime.retry.Timer;
import java.time.Duration;
import java.util.Optional;

/** Tells when a job is stuck for any reason at all: its checkpoints have stopped completing. */
public final class CheckpointMonitor {
  private static final Duration GRACE = Duration.ofSeconds(30);

  private final Timer sinceLast;

  public CheckpointMonitor(Duration interval) {
    sinceLast = Timer.start(GRACE.plus(interval.multipliedBy(2)));
  }

  public void completed() {
    sinceLast.reset();
  }

  public Optional<String> problem() {
    return sinceLast.isExpired()
        ? Optional.of("no checkpoint has completed for " + sinceLast.elapsed().toSeconds() + " s")
        : Optional.empty();
  }
}
