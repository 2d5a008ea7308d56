package io.millrace.load.monitor;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/**
 * Tells when a reader fails again and again, which its own reports between failures do not show.
 */
public final class RestartLoop {
  private static final int RESTARTS = 6;
  private static final long WITHIN_MILLIS = 30_000;

  private final Map<Integer, Deque<Long>> failures = new HashMap<>();

  public synchronized void failed(int reader, long nowMillis) {
    Deque<Long> times = failures.computeIfAbsent(reader, unused -> new ArrayDeque<>());
    times.addLast(nowMillis);
    if (times.size() > RESTARTS) {
      times.removeFirst();
    }
  }

  public synchronized Optional<String> problem(long nowMillis) {
    return failures.values().stream()
            .anyMatch(it -> it.size() == RESTARTS && nowMillis - it.getFirst() < WITHIN_MILLIS)
        ? Optional.of(
            "it has restarted %d times within %d s: see its log"
                .formatted(RESTARTS, WITHIN_MILLIS / 1000))
        : Optional.empty();
  }
}
