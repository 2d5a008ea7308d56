package io.millrace.runtime.retry;

import java.time.Duration;

/** A time-out or a period, which setting the machine's clock does not move. */
public final class Timer {
  private static final int THINGS_AT_USUAL_PACE = 500;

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

  /** A period for polling each of some things, which grows with them so that its cost does not. */
  public static Duration pace(Duration usual, int things) {
    return usual.multipliedBy(Math.max(1, things / THINGS_AT_USUAL_PACE));
  }

  public boolean isExpired() {
    return System.nanoTime() - startNanos >= lengthNanos;
  }

  /** Whether a period has passed, at the {@linkplain #pace pace} for this many things. */
  public boolean isExpiredFor(int things) {
    return elapsed().compareTo(pace(Duration.ofNanos(lengthNanos), things)) >= 0;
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
