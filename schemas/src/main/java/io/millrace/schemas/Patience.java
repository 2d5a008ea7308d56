package io.millrace.schemas;

import java.time.Duration;
import java.util.Comparator;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Waits out a server that is down, and knows at any moment what is being waited for. */
public final class Patience implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Patience.class);

  /** A call that has taken this long is a problem, though it has not failed. */
  private static final long SLOW_MILLIS = 10_000;

  private static final long MAX_PAUSE_MILLIS = 2_000;
  private static final long LOG_EVERY_MILLIS = 30_000;

  /** By server, and shared, since every part of a job meets the same outage. */
  private static final Map<String, Long> LOGGED_AT = new ConcurrentHashMap<>();

  private record Wait(String server, long sinceMillis, @Nullable String error) {}

  private final Map<Thread, Wait> waits = new ConcurrentHashMap<>();
  private final long limitMillis;
  private volatile boolean closed;

  private Patience(long limitMillis) {
    this.limitMillis = limitMillis;
  }

  /** For a job, which waits as long as it takes. */
  public static Patience endless() {
    return new Patience(Long.MAX_VALUE);
  }

  /** For a command, which has a user waiting. */
  public static Patience upTo(Duration limit) {
    return new Patience(limit.toMillis());
  }

  /** A call with no result. */
  public interface Action {
    void run() throws Exception;
  }

  public void run(String server, Action action) {
    call(
        server,
        () -> {
          action.run();
          return true;
        });
  }

  /** Repeats a call until it succeeds. A {@link MillraceException} or {@link Restart} ends it. */
  public <T> T call(String server, Callable<T> call) {
    Thread thread = Thread.currentThread();
    long since = System.currentTimeMillis();
    Wait outer = waits.put(thread, new Wait(server, since, null));
    boolean logged = false;
    try {
      for (long pause = 50; ; pause = Math.min(pause * 2, MAX_PAUSE_MILLIS)) {
        try {
          T result = call.call();
          if (logged && LOGGED_AT.remove(server) != null) {
            LOG.info("{} answers again", server);
          }
          return result;
        } catch (MillraceException | Restart | CancellationException e) {
          throw e;
        } catch (Exception e) {
          long now = System.currentTimeMillis();
          String error = describe(e);
          if (closed || e instanceof InterruptedException || thread.isInterrupted()) {
            throw new CancellationException("stopped while waiting for " + server);
          }
          if (now - since >= limitMillis) {
            throw new MillraceException(
                "Gave up on %s: %s. Run `millrace check`.".formatted(server, error), e);
          }
          waits.put(thread, new Wait(server, since, error));
          if (pause > 100 && isTurnToLog(server, now)) {
            LOG.warn("Waiting for {}: {}", server, error);
            logged = true;
          }
          sleep(pause);
        }
      }
    } finally {
      restore(thread, outer);
    }
  }

  private static synchronized boolean isTurnToLog(String server, long now) {
    boolean due = now - LOGGED_AT.getOrDefault(server, 0L) > LOG_EVERY_MILLIS;
    if (due) {
      LOGGED_AT.put(server, now);
    }
    return due;
  }

  /** Makes a call that cannot be repeated, and shows it as a problem if it hangs. */
  public void watch(String server, Runnable call) {
    Thread thread = Thread.currentThread();
    Wait outer = waits.put(thread, new Wait(server, System.currentTimeMillis(), null));
    try {
      call.run();
    } finally {
      restore(thread, outer);
    }
  }

  /** The longest wait that has failed or is slow. */
  public Optional<String> problem() {
    long now = System.currentTimeMillis();
    return waits.values().stream()
        .filter(wait -> wait.error != null || now - wait.sinceMillis > SLOW_MILLIS)
        .min(Comparator.comparingLong(Wait::sinceMillis))
        .map(
            wait ->
                "waiting for %s for %d s: %s"
                    .formatted(
                        wait.server,
                        (now - wait.sinceMillis) / 1000,
                        wait.error == null ? "no answer" : wait.error));
  }

  public static void sleep(long millis) {
    try {
      Thread.sleep(millis);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("interrupted");
    }
  }

  /** One line about a failure. */
  public static String describe(Throwable failure) {
    Throwable cause = failure;
    while (cause.getCause() != null
        && (cause instanceof ExecutionException || cause.getMessage() == null)) {
      cause = cause.getCause();
    }
    String message = cause.getMessage();
    String line =
        message == null ? cause.getClass().getSimpleName() : message.lines().findFirst().orElse("");
    return line.length() > 400 ? line.substring(0, 400) + "..." : line;
  }

  private void restore(Thread thread, @Nullable Wait outer) {
    waits.compute(thread, (unused, inner) -> outer);
  }

  /** Ends every wait at its next failure. */
  @Override
  public void close() {
    closed = true;
  }
}
