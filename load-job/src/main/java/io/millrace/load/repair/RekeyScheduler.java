package io.millrace.load.repair;

import static java.util.Objects.requireNonNull;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.table.Table;
import io.millrace.load.table.TableManager;
import io.millrace.runtime.retry.RestartException;
import io.millrace.runtime.retry.Threads;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.MillraceException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Supplier;

/**
 * Runs each {@link Rekey} in the background, one at a time, so that other tables load meanwhile.
 * For one thread.
 */
public final class RekeyScheduler implements AutoCloseable {
  private final Rekey rekey;
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(Threads.daemons("rekey"));
  private final Map<TableName, Future<?>> started = new HashMap<>();

  public RekeyScheduler(ClickHouse clickHouse, TableManager tables) {
    rekey = new Rekey(clickHouse, tables);
  }

  public boolean hasEnded(TableName name) {
    Future<?> copy = started.get(name);
    return copy != null && copy.isDone();
  }

  /**
   * Opens a table that has the sorting key that it needs.
   *
   * @throws MillraceException until it has
   */
  public Table open(TableName name, Supplier<Table> provision) {
    if (hasEnded(name)) {
      finish(requireNonNull(started.remove(name)));
    }
    if (!started.containsKey(name)) {
      Table table = provision.get();
      if (!Rekey.isNeeded(table)) {
        rekey.dropLeftover(table);
        return table;
      }
      started.put(name, thread.submit(() -> rekey.run(table)));
    }
    throw new MillraceException(
        name
            + " is being copied to a table with the sorting key that its partitions need. Its changes wait until that ends.");
  }

  private static void finish(Future<?> copy) {
    try {
      Threads.await(copy);
    } catch (RestartException changed) {
      // The table has changed, and provisioning it again tells what is left to do.
    }
  }

  @Override
  public void close() {
    thread.shutdownNow();
  }
}
