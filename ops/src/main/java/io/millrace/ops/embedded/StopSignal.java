package io.millrace.ops.embedded;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * SIGTERM and SIGINT, as a request to stop. A shutdown hook would not do: Flink's own hooks would
 * take the cluster apart while the last checkpoint is being written.
 */
public final class StopSignal {
  private StopSignal() {}

  /** From now on, either signal completes the future and no longer ends the process. */
  public static CompletableFuture<?> install() {
    CompletableFuture<Object> stop = new CompletableFuture<>();
    // The JDK exports Signal for this use, but naming it draws a warning that cannot be suppressed.
    try {
      Class<?> signal = Class.forName("sun.misc.Signal");
      Class<?> handler = Class.forName("sun.misc.SignalHandler");
      MethodHandle complete =
          MethodHandles.lookup()
              .bind(stop, "complete", MethodType.methodType(boolean.class, Object.class));
      for (String name : List.of("TERM", "INT")) {
        signal
            .getMethod("handle", signal, handler)
            .invoke(
                null,
                signal.getConstructor(String.class).newInstance(name),
                MethodHandleProxies.asInterfaceInstance(handler, complete));
      }
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("this JVM cannot handle signals", e);
    }
    return stop;
  }
}
