package io.millrace.load.sink;

import io.millrace.load.Servers;
import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.clickhouse.Refusal;
import io.millrace.load.row.Layout;
import io.millrace.load.table.Catalog;
import io.millrace.load.table.Ddl;
import io.millrace.load.table.Markers;
import io.millrace.load.table.Table;
import io.millrace.load.table.Tables;
import io.millrace.schemas.Background;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Stores batches in the background, so that inserts overlap encoding. A batch is sent again until
 * ClickHouse takes it, and meanwhile the limit on bytes under way holds the caller back.
 */
final class Inserter implements AutoCloseable {
  private static final int THREADS = 4;

  private final Servers servers;
  private final long maxBytes;
  private final ExecutorService threads;
  private final AtomicLong storedRows = new AtomicLong();
  private long bytesUnderWay;
  private volatile @Nullable Throwable failure;

  Inserter(Servers servers, long maxBytes) {
    this.servers = servers;
    this.maxBytes = maxBytes;
    threads = Executors.newFixedThreadPool(THREADS, Background.daemons("insert"));
  }

  /** Stores a batch after the table's previous one: the user's table may keep the last row. */
  CompletableFuture<?> send(Batch batch, CompletableFuture<?> previous) {
    long bytes = batch.bytes();
    synchronized (this) {
      awaitAtMost(Math.max(0, maxBytes - bytes));
      bytesUnderWay += bytes;
    }
    return previous
        .thenRunAsync(() -> store(batch), threads)
        .whenComplete((unused, error) -> finished(bytes, error));
  }

  /** Returns once ClickHouse has acknowledged every batch. */
  void awaitAll() {
    awaitAtMost(0);
  }

  void throwIfFailed() {
    Throwable error = failure;
    if (error != null) {
      throw Background.unchecked(error);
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
      throw Background.unchecked(e);
    }
    throwIfFailed();
  }

  private synchronized void finished(long bytes, @Nullable Throwable error) {
    if (error != null && failure == null) {
      failure = error instanceof CompletionException ? error.getCause() : error;
    }
    bytesUnderWay -= bytes;
    notifyAll();
  }

  private void store(Batch batch) {
    long start = System.nanoTime();
    Layout layout = batch.block.layout();
    Table table = layout.table();
    ClickHouse clickHouse = servers.clickHouse();
    untilTaken(layout, () -> clickHouse.insert(layout.into(), batch.token, batch.block::writeTo));
    if (!batch.changes.isEmpty()) {
      String retire = new Markers(table).retireMoved(batch.changes);
      untilTaken(
          layout,
          () -> {
            if (clickHouse.cluster() != null) {
              // After a failover, this replica may not have the rows to retire yet.
              clickHouse.execute(Ddl.syncReplica(table.storage()));
            }
            clickHouse.execute(retire);
          });
    }
    storedRows.addAndGet(batch.block.rows());
    batch.countAsStored(Duration.ofNanos(System.nanoTime() - start).toMillis());
  }

  private void untilTaken(Layout layout, Runnable insert) {
    servers
        .patience()
        .run(
            ClickHouse.SERVER,
            () -> {
              try {
                insert.run();
              } catch (Refusal refusal) {
                if (hasChanged(layout)) {
                  throw Tables.replaced(layout.table().destination());
                }
                throw new IOException(layout.table().storage() + why(refusal), refusal);
              }
            });
  }

  private static String why(Refusal refusal) {
    if (Ddl.isPause(refusal)) {
      return " is held for a moment by a replay";
    }
    return " does not take an insert: "
        + refusal.getMessage()
        + (refusal.isWrongValue()
            ? ". An expression in its keys, columns or materialized views fails on a value. Use a form that cannot, such as toDateOrNull; the runbook says how to change a key"
            : "");
  }

  /** Whether the table is no longer one that this batch was encoded for. */
  private boolean hasChanged(Layout layout) {
    Table then = layout.table();
    Optional<Table> now =
        new Catalog(servers.clickHouse()).describe(then.destination(), then.storage()).table();
    Set<String> written =
        layout.slots().stream().map(Layout.Slot::name).collect(Collectors.toSet());
    return now.isEmpty()
        || !now.get().token().equals(then.token())
        || then.columns().stream()
            .anyMatch(it -> written.contains(it.name()) && !now.get().columns().contains(it));
  }

  @Override
  public void close() {
    threads.shutdownNow();
  }
}
