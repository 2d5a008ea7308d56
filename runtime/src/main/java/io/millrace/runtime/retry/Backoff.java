package io.millrace.runtime.retry;

import java.time.Duration;

/** Spaces out work that may go on for ever: each wait is twice the last, until a quiet time. */
public final class Backoff {
  private final long firstMillis;
  private final long longestMillis;
  private long waitMillis;
  private long dueAtMillis;

  /** The first turn is due at once. */
  public Backoff(Duration first, Duration longest) {
    firstMillis = first.toMillis();
    longestMillis = longest.toMillis();
  }

  public synchronized boolean isDue(long nowMillis) {
    return nowMillis >= dueAtMillis;
  }

  /** Tells that a turn has been taken. */
  public synchronized void taken(long nowMillis) {
    boolean quiet = waitMillis == 0 || nowMillis - dueAtMillis > longestMillis;
    waitMillis = quiet ? firstMillis : Math.min(longestMillis, 2 * waitMillis);
    dueAtMillis = nowMillis + waitMillis;
  }
}
