package io.millrace.runtime.retry;

import java.time.Duration;

/** A time-out or a period, which setting the machine's clock does not move. */
public final class Timer {
  private final long lengthNanos;
  private volatile long startNanos;

  private Timer(Duration length, Duration elapsed) {
    lengthNanos = length.toNanos();
    startNanos = System.nanoTime() - elapsed.toNanos();
  }

  public static Timer start(Duration length) {
    return new Timer(length, Duration.ZERO);
  }

  /** For periodic work whose first turn is now. */
  public static Timer expired(Duration length) {
    return new Timer(length, length);
  }

  public boolean isExpired() {
    return System.nanoTime() - startNanos >= lengthNanos;
  }

  public Duration elapsed() {
    return Duration.ofNanos(System.nanoTime() - startNanos);
  }

  public void reset() {
    startNanos = System.nanoTime();
  }

  /** Returns whether a period has passed, and then begins the next. */
  public boolean resetIfExpired() {
    boolean expired = isExpired();
    if (expired) {
      reset();
    }
    return expired;
  }
}
