package io.millrace.system.bench;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Sleeping, and waiting for a condition. */
final class Pause {
  /** Generous: a resync or replay of many documents shows no sign of life until it ends. */
  static final Duration PATIENCE = Duration.ofMinutes(15);

  private Pause() {}

  static void millis(long millis) {
    untilNanos(System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(millis));
  }

  static void untilNanos(long time) {
    for (long left = time - System.nanoTime(); left > 0; left = time - System.nanoTime()) {
      LockSupport.parkNanos(left);
    }
  }

  static void until(String what, long pollMillis, BooleanSupplier condition) {
    long start = System.nanoTime();
    while (!condition.getAsBoolean()) {
      requirePatience(what, start);
      millis(pollMillis);
    }
  }

  static void requirePatience(String what, long sinceNanos) {
    if (System.nanoTime() - sinceNanos > PATIENCE.toNanos()) {
      throw new BenchException(
          "Gave up after %d minutes of waiting for %s.".formatted(PATIENCE.toMinutes(), what));
    }
  }

  static double secondsSince(long nanos) {
    return (System.nanoTime() - nanos) / 1e9;
  }
}
