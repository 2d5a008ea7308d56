package io.millrace.load.mend;

import io.millrace.load.Destination;
import io.millrace.load.Servers;
import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.clickhouse.Refusal;
import io.millrace.load.clickhouse.ServerRun;
import io.millrace.load.table.Ddl;
import io.millrace.load.table.Table;
import io.millrace.load.table.Tables;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.pipeline.TableName;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Puts a table that has been filled in the place of a routed name's own, and drops that one. */
final class Exchange {
  private final Servers servers;
  private final Ddl ddl;
  private final Destination destination;
  private final Table fresh;
  private final @Nullable ServerRun filledUnder;

  /** Make it before the table is filled. */
  Exchange(Servers servers, Table fresh) {
    this.servers = servers;
    this.fresh = fresh;
    ddl = new Ddl(servers.pipeline().sink().cluster());
    destination = fresh.destination();
    filledUnder = fresh.hasReplicas() ? null : servers.serverRun();
  }

  /**
   * Looks before each statement, since one whose answer was lost may have run, or run twice.
   *
   * @param replaceable whether the table that is live may be given up
   */
  void run(Predicate<Table> replaceable) {
    servers.patience().run(ClickHouse.SERVER, () -> attempt(replaceable));
  }

  private void attempt(Predicate<Table> replaceable) {
    Optional<Table> live = describe(destination.storage());
    while (live.filter(this::isFresh).isEmpty()) {
      if (describe(fresh.storage()).filter(this::isFresh).isEmpty()
          || live.filter(replaceable.negate()).isPresent()) {
        throw Tables.replaced(destination);
      }
      if (filledUnder != null) {
        filledUnder.require(servers.serverRun());
      }
      swap(live.isPresent());
      live = describe(destination.storage());
    }
    if (describe(fresh.storage()).filter(replaceable).isPresent()) {
      servers.clickHouse().execute(ddl.drop(fresh.storage()));
    }
  }

  private void swap(boolean taken) {
    try {
      servers
          .clickHouse()
          .execute(
              taken
                  ? ddl.exchange(fresh.storage(), destination.storage())
                  : ddl.rename(fresh.storage(), destination.storage()));
    } catch (Refusal refusal) {
      if (refusal.isWrongStatement()) {
        throw new MillraceException(
            "ClickHouse cannot exchange tables in %s: %s. Use a database of the Atomic engine, or replay --into a new table."
                .formatted(destination.name().database(), refusal.detail()));
      }
      throw refusal;
    }
  }

  private boolean isFresh(Table table) {
    return table.token().equals(fresh.token()) && table.sortingKey().equals(fresh.sortingKey());
  }

  private Optional<Table> describe(TableName storage) {
    return servers.describe(destination, storage).table();
  }
}
