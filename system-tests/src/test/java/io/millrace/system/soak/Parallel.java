package io.millrace.system.soak;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Work that mostly waits, on a thread for each item. */
final class Parallel {
  private Parallel() {}

  /** Waits for them all, also if one fails. */
  static <T> void forEach(List<T> items, Consumer<T> work) {
    CompletableFuture.allOf(
            items.stream()
                .map(
                    item ->
                        CompletableFuture.runAsync(
                            () -> work.accept(item), task -> new Thread(task).start()))
                .toArray(CompletableFuture[]::new))
        .join();
  }
}
