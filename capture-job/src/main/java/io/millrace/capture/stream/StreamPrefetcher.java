package io.millrace.capture.stream;

import io.millrace.runtime.retry.Threads;
import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * Lets MongoDB make the stream's next batch while this one is worked on. In a backlog the server's
 * one thread is the limit, so it should never wait.
 */
final class StreamPrefetcher implements AutoCloseable {
  private final ChangeStream stream;
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(Threads.daemons("stream"));
  private @Nullable Future<ChangeStream.Poll> started;

  StreamPrefetcher(ChangeStream stream) {
    this.stream = stream;
  }

  /** Asks for the batch that the next {@link #poll} returns. */
  void start(Duration longest) {
    started = thread.submit(() -> stream.poll(longest));
  }

  ChangeStream.Poll poll(Duration longest) {
    ChangeStream.Poll poll = started == null ? stream.poll(longest) : Threads.await(started);
    started = null;
    return poll;
  }

  /** A stream that is in use is closed by its own thread, once its poll has ended. */
  @Override
  public void close() {
    if (started == null) {
      stream.close();
    } else {
      started.cancel(true);
      var unused = thread.submit(stream::close);
    }
    thread.shutdown();
  }
}
