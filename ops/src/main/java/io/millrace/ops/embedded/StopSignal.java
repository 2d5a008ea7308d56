package io.millrace.ops.embedded;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import sun.misc.Signal;

/**
 * SIGTERM and SIGINT, as a request to stop. A shutdown hook would not do: Flink's own hooks would
 * take the cluster apart while the last checkpoint is being written.
 */
public final class StopSignal {
  private StopSignal() {}

  /** From now on, either signal completes the future and no longer ends the process. */
  public static CompletableFuture<Void> install() {
    CompletableFuture<Void> stop = new CompletableFuture<>();
    for (String name : List.of("TERM", "INT")) {
      Signal.handle(new Signal(name), signal -> stop.complete(null));
    }
    return stop;
  }
}
