package io.millrace.runtime.retry;

import io.millrace.schemas.MillraceException;
import java.time.Duration;
import java.util.Comparator;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Repeats calls to a server that is down, and knows at any moment what is being waited for. */
public final class Retrier implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Retrier.class);

  /** A call that has taken this long is a problem, though it has not failed. */
  private static final Duration SLOW = Duration.ofSeconds(10);

  private static final long MAX_PAUSE_MILLIS = 2_000;
  private static final Duration LOG_EVERY = Duration.ofSeconds(30);

  /** By server, and shared, since every part of a job meets the same outage. */
  private static final Map<String, Timer> LOG_TIMERS = new ConcurrentHashMap<>();

  private record Wait(String server, Timer timer, @Nullable String error) {}

  private final Map<Thread, Wait> waits = new ConcurrentHashMap<>();
  private final long limitMillis;
  private volatile boolean closed;

  private Retrier(long limitMillis) {
    this.limitMillis = limitMillis;
  }

  /** For a job, which waits as long as it takes. */
  public static Retrier endless() {
    return new Retrier(Long.MAX_VALUE);
  }

  /** For a command, which has a user waiting. */
  public static Retrier upTo(Duration limit) {
    return new Retrier(limit.toMillis());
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

  /**
   * Repeats a call for as long as its {@linkplain FailureKind kind of failure} is one to wait out.
   */
  public <T> T call(String server, Callable<T> call) {
    Thread thread = Thread.currentThread();
    Timer timer = Timer.start(SLOW);
    Wait outer = waits.put(thread, new Wait(server, timer, null));
    boolean logged = false;
    try {
      for (long pause = 50; ; pause = Math.min(pause * 2, MAX_PAUSE_MILLIS)) {
        try {
          T result = call.call();
          if (logged && LOG_TIMERS.remove(server) != null) {
            LOG.info("{} answers again", server);
          }
          return result;
        } catch (Exception e) {
          FailureKind kind = FailureKind.of(e);
          if (kind == FailureKind.VERDICT) {
            throw Failures.unchecked(e);
          }
          String error = Failures.describe(e);
          if (closed || e instanceof InterruptedException || thread.isInterrupted()) {
            throw new CancellationException("stopped while waiting for " + server);
          }
          if (kind == FailureKind.DEFECT) {
            throw Failures.unchecked(e);
          }
          if (kind == FailureKind.LOGIN && limitMillis != Long.MAX_VALUE) {
            throw e instanceof MillraceException worded ? worded : gaveUp(server, e);
          }
          if (timer.elapsed().toMillis() >= limitMillis) {
            throw gaveUp(server, e);
          }
          waits.put(thread, new Wait(server, timer, error));
          if (pause > 100 && isTurnToLog(server)) {
            LOG.warn("Waiting for {}: {}", server, error);
            logged = true;
          }
          Threads.sleep(pause);
        }
      }
    } finally {
      restore(thread, outer);
    }
  }

  private static MillraceException gaveUp(String server, Exception cause) {
    return new MillraceException(
        "Gave up on %s: %s. Run `millrace check`.".formatted(server, Failures.describe(cause)),
        cause);
  }

  private static synchronized boolean isTurnToLog(String server) {
    return LOG_TIMERS.computeIfAbsent(server, unused -> Timer.expired(LOG_EVERY)).resetIfExpired();
  }

  /** Makes a call that cannot be repeated, and shows it as a problem if it hangs. */
  public void runOnce(String server, Runnable call) {
    Thread thread = Thread.currentThread();
    Wait outer = waits.put(thread, new Wait(server, Timer.start(SLOW), null));
    try {
      call.run();
    } finally {
      restore(thread, outer);
    }
  }

  /** The longest wait that has failed or is slow. */
  public Optional<String> problem() {
    return waits.values().stream()
        .filter(wait -> wait.error != null || wait.timer.isExpired())
        .max(Comparator.comparing(wait -> wait.timer.elapsed()))
        .map(
            wait ->
                "waiting for %s for %d s: %s"
                    .formatted(
                        wait.server,
                        wait.timer.elapsed().toSeconds(),
                        wait.error == null ? "no answer" : wait.error));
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
