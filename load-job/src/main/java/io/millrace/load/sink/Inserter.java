package io.millrace.load.sink;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.clickhouse.ServerError;
import io.millrace.load.row.BlockInsert;
import io.millrace.load.row.Layout;
import io.millrace.load.table.Ddl;
import io.millrace.load.table.Table;
import io.millrace.load.table.TableCatalog;
import io.millrace.runtime.retry.Failures;
import io.millrace.runtime.retry.Threads;
import io.millrace.schemas.MillraceException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Stores batches in the background, so that inserts overlap encoding. A batch is sent again for as
 * long as the server is unwell, and meanwhile the limit on bytes under way holds the caller back.
 */
final class Inserter implements AutoCloseable {
  private static final int THREADS = 4;

  /** A table has not taken a batch, and so neither those that were sent after it. */
  static final class Refusal extends MillraceException {
    private static final long serialVersionUID = 1L;
    final transient InsertBatch batch;

    private Refusal(InsertBatch batch, String message) {
      super(message);
      this.batch = batch;
    }
  }

  private final ClickHouse clickHouse;
  private final boolean isolates;
  private final long maxBytes;
  private final ExecutorService threads;
  private final ExecutorService retryThreads =
      Executors.newFixedThreadPool(THREADS, Threads.daemons("insert-retry"));
  private final AtomicLong storedRows = new AtomicLong();
  private long bytesUnderWay;
  private long bytesReserved;
  private volatile @Nullable Throwable failure;

  /**
   * Unless it {@code isolates} tables, a refusal that may pass is waited out, and any other is a
   * failure.
   */
  Inserter(ClickHouse clickHouse, long maxBytes, boolean isolates) {
    this.isolates = isolates;
    this.clickHouse = clickHouse;
    this.maxBytes = maxBytes;
    threads = Executors.newFixedThreadPool(THREADS, Threads.daemons("insert"));
  }

  /** Stores a batch after the table's previous one: the user's table may keep the last row. */
  CompletableFuture<?> send(InsertBatch batch, CompletableFuture<?> previous) {
    long bytes = batch.bytes();
    synchronized (this) {
      awaitAtMost(Math.max(0, maxBytes - bytes));
      bytesUnderWay += bytes;
    }
    CompletableFuture<?> outcome = previous.thenRunAsync(() -> store(batch), threads);
    var unused = outcome.whenComplete((done, error) -> finished(bytes, error));
    return outcome;
  }

  /**
   * Stores a refused batch. Nothing waits for it, so a table that does not answer holds up no
   * other.
   */
  CompletableFuture<?> retry(InsertBatch batch) {
    return CompletableFuture.runAsync(() -> store(batch), retryThreads);
  }

  /** Whether there is room to keep a refused batch, which then counts until it is released. */
  boolean reserve(InsertBatch batch) {
    boolean fits = bytesReserved == 0 || bytesReserved + batch.bytes() <= maxBytes;
    bytesReserved += fits ? batch.bytes() : 0;
    return fits;
  }

  void release(InsertBatch batch) {
    bytesReserved -= batch.bytes();
  }

  /** Returns once every batch has been acknowledged or has been refused at least once. */
  void awaitAll() {
    awaitAtMost(0);
  }

  void throwIfFailed() {
    Throwable error = failure;
    if (error != null) {
      throw Failures.unchecked(error);
    }
  }

  long storedRows() {
    return storedRows.get();
  }

  private synchronized void awaitAtMost(long bytes) {
    try {
      while (bytesUnderWay > bytes && failure == null) {
        wait();
      }
    } catch (InterruptedException e) {
      throw Failures.unchecked(e);
    }
    throwIfFailed();
  }

  private synchronized void finished(long bytes, @Nullable Throwable error) {
    if (error != null && failure == null && !(isolates && error.getCause() instanceof Refusal)) {
      failure = error;
    }
    bytesUnderWay -= bytes;
    notifyAll();
  }

  private void store(InsertBatch batch) {
    long start = System.nanoTime();
    BlockInsert insert = new BlockInsert(batch.block, batch.token, batch.changes);
    try {
      clickHouse.await(() -> attempt(batch.block.layout(), insert));
    } catch (MillraceException e) {
      throw new Refusal(batch, String.valueOf(e.getMessage()));
    }
    storedRows.addAndGet(batch.block.rows());
    batch.countAsStored(Duration.ofNanos(System.nanoTime() - start).toMillis());
  }

  private boolean attempt(Layout layout, BlockInsert insert) throws IOException {
    try {
      insert.run(clickHouse);
      return true;
    } catch (ServerError error) {
      requireUnchanged(layout);
      String why = layout.table().storage() + why(error);
      // A replay or a migration gives up, which frees its disk and lets other tables have their
      // turn.
      if (isolates ? !error.isPassing() : error.isLasting() && !Ddl.isPause(error)) {
        throw new MillraceException(why + ".");
      }
      throw new IOException(why, error);
    } catch (UncheckedIOException silence) {
      if (!isolates || !(silence.getCause() instanceof SocketTimeoutException)) {
        throw silence;
      }
      requireUnchanged(layout);
      throw new MillraceException(
          layout.table().storage()
              + " does not answer an insert in time, though ClickHouse answers other statements. Look at its materialized views, and at system.processes.");
    }
  }

  private static String why(ServerError error) {
    if (Ddl.isPause(error)) {
      return " is held for a moment by a replay";
    }
    return " does not take an insert: "
        + error.getMessage()
        + (error.isWrongValue()
            ? ". An expression in its keys, columns or materialized views fails on a value. Use a form that cannot, such as toDateOrNull; the runbook says how to change a key"
            : error.isPassing()
                ? ""
                : ". Look at its constraints, settings and materialized views, and at ClickHouse's log");
  }

  /** Throws if the table is no longer one that this batch was encoded for. */
  private void requireUnchanged(Layout layout) {
    Table then = layout.table();
    Optional<Table> now =
        new TableCatalog(clickHouse).describe(then.destination(), then.storage()).table();
    Set<String> written =
        layout.slots().stream().map(Layout.Slot::name).collect(Collectors.toSet());
    if (now.isEmpty()
        || !now.get().token().equals(then.token())
        || then.columns().stream()
            .anyMatch(it -> written.contains(it.name()) && !now.get().columns().contains(it))) {
      throw then.destination().replaced();
    }
  }

  @Override
  public void close() {
    threads.shutdownNow();
    retryThreads.shutdownNow();
  }
}
