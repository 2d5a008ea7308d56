package io.millrace.system.harness;

import static java.util.stream.Collectors.joining;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;

/** Retries an assertion until it holds, and gives up at once when a watched job dies. */
public final class Waiter {
  public static final Duration PATIENCE =
      Duration.ofSeconds(Long.getLong("millrace.patience.seconds", 90));
  private static final Duration SHORTEST_PAUSE = Duration.ofMillis(50);
  private static final Duration LONGEST_PAUSE = Duration.ofMillis(500);

  private final List<Job> jobs = new CopyOnWriteArrayList<>();

  void watch(Job job) {
    jobs.add(job);
  }

  List<Job> jobs() {
    return jobs;
  }

  public void await(String what, Runnable assertion) {
    await(what, PATIENCE, assertion);
  }

  /**
   * Looks less often the longer it has waited, since each look takes processor time from the jobs.
   */
  public void await(String what, Duration patience, Runnable assertion) {
    retry(what, patience, LONGEST_PAUSE, assertion);
  }

  /** Keeps looking often: for a state that soon passes, or a look that costs nothing. */
  public void awaitClosely(String what, Runnable assertion) {
    retry(what, PATIENCE, SHORTEST_PAUSE, assertion);
  }

  private void retry(String what, Duration patience, Duration longestPause, Runnable assertion) {
    long began = System.nanoTime();
    while (true) {
      long attemptBegan = System.nanoTime();
      try {
        assertion.run();
        return;
      } catch (AssertionError notYet) {
        for (Job job : jobs) {
          if (job.hasDied()) {
            throw new AssertionError(
                "A job died during the wait for " + what + "\n" + job.report(), notYet);
          }
        }
        if (System.nanoTime() - began > patience.toNanos()) {
          throw new AssertionError(
              "Waited %d s for %s: %s\n%s"
                  .formatted(patience.toSeconds(), what, notYet.getMessage(), reports()),
              notYet);
        }
      }
      long now = System.nanoTime();
      long backoff = Math.min(SHORTEST_PAUSE.toNanos() + (now - began) / 5, longestPause.toNanos());
      // A costly assertion must leave the jobs their share of the processors.
      LockSupport.parkNanos(Math.max(backoff, (now - attemptBegan) / 2));
    }
  }

  private String reports() {
    return jobs.stream().filter(Job::isAlive).map(Job::report).collect(joining("\n"));
  }
}
