package io.millrace.runtime.retry;

import java.util.function.Consumer;

/** A thread that repeats a step until it is closed. No failure, not even an Error, is lost. */
public final class BackgroundLoop implements AutoCloseable {
  private final Thread thread;
  private volatile boolean closed;

  public BackgroundLoop(
      String name, long pauseMillis, Runnable step, Consumer<Throwable> onFailure) {
    thread =
        Threads.daemons(name)
            .newThread(
                () -> {
                  try {
                    while (!closed) {
                      step.run();
                      if (pauseMillis > 0) {
                        Threads.sleep(pauseMillis);
                      }
                    }
                  } catch (Throwable failure) {
                    if (!closed) {
                      onFailure.accept(failure);
                    }
                  }
                });
    thread.start();
  }

  @Override
  public void close() {
    closed = true;
    thread.interrupt();
    try {
      thread.join(2000);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
