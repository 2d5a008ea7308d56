package io.millrace.runtime.retry;

import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadFactory;

/** Makes, pauses and waits for threads. An interrupt becomes a CancellationException. */
public final class Threads {
  private Threads() {}

  /** Makes threads that do not keep the program from ending. */
  public static ThreadFactory daemons(String name) {
    return work -> {
      Thread daemon = new Thread(work, "millrace-" + name);
      daemon.setDaemon(true);
      return daemon;
    };
  }

  public static void sleep(long millis) {
    try {
      Thread.sleep(millis);
    } catch (InterruptedException e) {
      throw Failures.unchecked(e);
    }
  }

  /** The result of another thread's work, or its failure as that thread met it. */
  public static <T> T await(Future<T> work) {
    try {
      return work.get();
    } catch (ExecutionException | InterruptedException e) {
      throw Failures.unchecked(e);
    }
  }
}
