package io.millrace.load.sink;

import java.util.Comparator;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Chooses a batch to send before it is full or old, so that a change is visible at once. It allows
 * one at a time among all of a writer's tables, so many slow tables make hardly more parts for it.
 */
final class EarlyFlush {
  private static final long EVERY_MILLIS = 150;

  /** A change that has waited longer is part of a backlog, which large batches clear sooner. */
  private static final long LIVE_MILLIS = 1500;

  /**
   * A batch that could be sent.
   *
   * @param changedAtMillis when its last change was made in MongoDB; 0 if it has only a scan's rows
   */
  record Candidate<T>(T batch, long startedAtMillis, long grewAtMillis, long changedAtMillis) {}

  private long lastAtMillis;

  /** The longest waiting of those that have live changes, or have stopped growing. */
  <T> Optional<T> choose(Stream<Candidate<T>> open, long nowMillis) {
    if (Math.abs(nowMillis - lastAtMillis) < EVERY_MILLIS) {
      return Optional.empty();
    }
    Optional<T> chosen =
        open.filter(
                it ->
                    nowMillis - it.changedAtMillis < LIVE_MILLIS
                        || nowMillis - it.grewAtMillis > 2 * EVERY_MILLIS)
            .min(Comparator.comparingLong(Candidate::startedAtMillis))
            .map(Candidate::batch);
    if (chosen.isPresent()) {
      lastAtMillis = nowMillis;
    }
    return chosen;
  }
}
