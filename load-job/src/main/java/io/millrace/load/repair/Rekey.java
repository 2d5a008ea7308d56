package io.millrace.load.repair;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.clickhouse.ServerError;
import io.millrace.load.table.Ddl;
import io.millrace.load.table.Table;
import io.millrace.load.table.TableCatalog;
import io.millrace.load.table.TableManager;
import io.millrace.runtime.sql.Sql;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.MillraceException;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives a table of format 1 the sorting key that its partitions need. The rows are copied inside
 * ClickHouse, so it keeps those that Kafka no longer has, and its token, so load goes on from where
 * it was. Load must not write to it meanwhile. Readers see the old table until one atomic exchange,
 * and a kill leaves only a scratch table, which the next attempt drops.
 */
final class Rekey {
  private static final Logger LOG = LoggerFactory.getLogger(Rekey.class);

  /** The server is silent for as long as the copy takes. */
  private static final Duration COPY_TIMEOUT = Duration.ofDays(2);

  private static final String WORK = "rekey";

  private final ClickHouse clickHouse;
  private final TableCatalog catalog;
  private final TableManager tables;

  Rekey(ClickHouse clickHouse, TableManager tables) {
    this.clickHouse = clickHouse;
    this.tables = tables;
    catalog = new TableCatalog(clickHouse);
  }

  static boolean isNeeded(Table table) {
    return !table.isUsersOwn() && !table.unsortedPartitionColumns().isEmpty();
  }

  /** Drops the old table, if a kill came between the exchange and its drop. */
  void dropLeftover(Table table) {
    TableName scratch = table.destination().scratch(WORK);
    if (!table.isUsersOwn()
        && !table.partitionKey().isEmpty()
        && catalog.find(table.destination(), scratch).isPresent()) {
      clickHouse.executeWithRetry(new Ddl(clickHouse.cluster()).drop(scratch));
    }
  }

  void run(Table old) {
    LOG.info(
        "Copying {} to a table whose sorting key has {}",
        old.destination().name(),
        String.join(", ", old.unsortedPartitionColumns()));
    try (ClickHouse slow = clickHouse.withTimeout(COPY_TIMEOUT)) {
      clickHouse
          .retry(() -> copy(slow, old))
          .run(live -> live.token().equals(old.token()) && live.columns().equals(old.columns()));
    }
    LOG.info("{} has its new sorting key", old.destination().name());
  }

  /** One attempt, from the start, since a copy that failed has left some of its rows. */
  private TableExchange copy(ClickHouse slow, Table old) {
    TableName scratch = old.destination().scratch(WORK);
    dropLeftover(old);
    tables.createWithTodaysKey(old, scratch);
    Table fresh = catalog.require(old.destination(), scratch);
    if (isNeeded(fresh)) {
      throw new MillraceException(
          "%s is partitioned by %s, which its route does not account for. Run `millrace replay FILE %1$s`."
              .formatted(old.destination().name(), old.partitionKey()));
    }
    TableExchange exchange = new TableExchange(clickHouse, fresh);
    try {
      copyRows(slow, old, scratch);
    } catch (ServerError error) {
      if (error.isMissingTable() || error.isMissingColumn()) {
        throw old.destination().replaced();
      }
      // Trying again at once would keep the disk full, and other tables from their turn.
      dropLeftover(old);
      throw new MillraceException(
          "%s needs another sorting key, and ClickHouse refuses to copy it: %s. Load tries again."
              .formatted(old.destination().name(), error.getMessage()));
    }
    return exchange;
  }

  /** The old table is dropped next, so the copy has to outlast a power failure. */
  private static void copyRows(ClickHouse clickHouse, Table old, TableName scratch) {
    if (old.hasReplicas()) {
      clickHouse.execute(Ddl.syncReplica(old.storage()));
    }
    List<String> syncs =
        Stream.of("fsync_after_insert", "fsync_part_directory")
            .filter(it -> !old.hasReplicas() && !old.engine().contains(it))
            .toList();
    String alter = "ALTER TABLE " + Sql.name(scratch);
    syncs.forEach(setting -> clickHouse.execute(alter + " MODIFY SETTING " + setting + " = 1"));
    clickHouse.execute(Ddl.copyLiveRows(old, scratch));
    syncs.forEach(setting -> clickHouse.execute(alter + " RESET SETTING " + setting));
  }
}
