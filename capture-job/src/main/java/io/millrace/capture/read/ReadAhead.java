package io.millrace.capture.read;

import io.millrace.schemas.Background;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * Lets MongoDB make the stream's next batch while this one is worked on. In a backlog the server's
 * one thread is the limit, so it should never wait.
 */
final class ReadAhead implements AutoCloseable {
  private final ChangeStream stream;
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(Background.daemons("stream"));
  private @Nullable Future<ChangeStream.Poll> started;

  ReadAhead(ChangeStream stream) {
    this.stream = stream;
  }

  /** Asks for the batch that the next {@link #poll} returns. */
  void start(Duration longest) {
    started = thread.submit(() -> stream.poll(longest));
  }

  ChangeStream.Poll poll(Duration longest) {
    if (started == null) {
      ChangeStream.Poll poll = stream.poll(longest);
      // A position that was noted now would have a restart repeat events.
      while (stream.isBeforeItsStart()) {
        poll = stream.poll(longest);
      }
      return poll;
    }
    try {
      ChangeStream.Poll poll = started.get();
      started = null;
      return poll;
    } catch (ExecutionException e) {
      throw Background.unchecked(e.getCause() == null ? e : e.getCause());
    } catch (InterruptedException e) {
      throw Background.unchecked(e);
    }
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
