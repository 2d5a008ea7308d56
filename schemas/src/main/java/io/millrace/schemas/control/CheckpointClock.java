package io.millrace.schemas.control;

import java.time.Duration;
import java.util.Optional;

/** Tells when a job is stuck for any reason at all: its checkpoints have stopped completing. */
public final class CheckpointClock {
  private static final long GRACE_MILLIS = 30_000;

  private final long limitMillis;
  private volatile long lastMillis = System.currentTimeMillis();

  public CheckpointClock(Duration interval) {
    limitMillis = GRACE_MILLIS + 2 * interval.toMillis();
  }

  public void completed() {
    lastMillis = System.currentTimeMillis();
  }

  public Optional<String> problem() {
    long age = System.currentTimeMillis() - lastMillis;
    return age > limitMillis
        ? Optional.of("no checkpoint has completed for " + age / 1000 + " s")
        : Optional.empty();
  }
}
