package io.millrace.load.source;

import static java.util.Objects.requireNonNull;

import io.millrace.load.Servers;
import io.millrace.load.mend.Rekey;
import io.millrace.load.table.Table;
import io.millrace.schemas.Background;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.Restart;
import io.millrace.schemas.pipeline.TableName;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Supplier;

/**
 * Runs each {@link Rekey} in the background, one at a time, so that other tables load meanwhile.
 * For the opener's thread.
 */
final class Rekeys implements AutoCloseable {
  private final Servers servers;
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(Background.daemons("rekey"));
  private final Map<TableName, Future<?>> started = new HashMap<>();

  Rekeys(Servers servers) {
    this.servers = servers;
  }

  boolean hasEnded(TableName name) {
    Future<?> copy = started.get(name);
    return copy != null && copy.isDone();
  }

  /**
   * Opens a table that has the sorting key that it needs.
   *
   * @throws MillraceException until it has
   */
  Table open(TableName name, Supplier<Table> opening) {
    if (hasEnded(name)) {
      finish(requireNonNull(started.remove(name)));
    }
    if (!started.containsKey(name)) {
      Table table = opening.get();
      if (!Rekey.isNeeded(table)) {
        Rekey.dropLeftover(servers, table);
        return table;
      }
      started.put(name, thread.submit(() -> Rekey.run(servers, table)));
    }
    throw new MillraceException(
        name
            + " is being copied to a table with the sorting key that its partitions need. Its changes wait until that ends.");
  }

  private static void finish(Future<?> copy) {
    try {
      copy.get();
    } catch (ExecutionException e) {
      // After a Restart the table has changed, and opening it again tells what is left to do.
      if (!(e.getCause() instanceof Restart)) {
        throw Background.unchecked(requireNonNull(e.getCause()));
      }
    } catch (InterruptedException e) {
      throw Background.unchecked(e);
    }
  }

  @Override
  public void close() {
    thread.shutdownNow();
  }
}
