package io.millrace.system.harness;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;

/** Repeats a step beside the test, as a live writer or reader. Closing rethrows its failure. */
public final class Background implements AutoCloseable {
  /** Leaves the processors to the jobs. */
  private static final Duration PACE = Duration.ofMillis(20);

  private final AtomicInteger steps = new AtomicInteger();
  private final CompletableFuture<Void> done;
  private volatile boolean stopping;

  /** Starts calling {@code step} with 0, 1, 2 and so on. */
  public Background(IntConsumer step) {
    done =
        CompletableFuture.runAsync(
            () -> {
              while (!stopping) {
                step.accept(steps.get());
                steps.incrementAndGet();
                LockSupport.parkNanos(PACE.toNanos());
              }
            },
            task -> new Thread(task, "background").start());
  }

  public int steps() {
    return steps.get();
  }

  @Override
  public void close() {
    stopping = true;
    done.join();
  }
}
