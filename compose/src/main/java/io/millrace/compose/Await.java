package io.millrace.compose;

import java.time.Duration;
import java.util.Collection;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Waiting for servers. */
public final class Await {
  /** Generous, since several JVMs may be starting on two busy cores. */
  public static final Duration START_LIMIT = Duration.ofMinutes(3);

  private static final long POLL_MILLIS = 100;

  private Await() {}

  /** Whether the condition came true in time. */
  public static boolean until(Duration limit, BooleanSupplier condition) {
    return forValue(limit, () -> Optional.of(condition.getAsBoolean()).filter(met -> met))
        .isPresent();
  }

  /** The first value that the look-up gives, if it gives one in time. */
  public static <T> Optional<T> forValue(Duration limit, Supplier<Optional<T>> lookUp) {
    long deadline = System.nanoTime() + limit.toNanos();
    Optional<T> value = lookUp.get();
    while (value.isEmpty() && System.nanoTime() - deadline < 0) {
      try {
        Thread.sleep(POLL_MILLIS);
      } catch (InterruptedException e) {
        throw interrupted();
      }
      value = lookUp.get();
    }
    return value;
  }

  /** Does the work for all items at once. A failure is thrown only after all of it has ended. */
  public static <T> void forAll(Collection<T> items, Consumer<T> work) {
    CompletableFuture<?>[] tasks =
        items.stream()
            .map(
                item ->
                    CompletableFuture.runAsync(
                        () -> work.accept(item), task -> new Thread(task, "servers").start()))
            .toArray(CompletableFuture<?>[]::new);
    try {
      CompletableFuture.allOf(tasks).join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }

  static StackException interrupted() {
    Thread.currentThread().interrupt();
    return new StackException("Interrupted while waiting for a server.");
  }
}
