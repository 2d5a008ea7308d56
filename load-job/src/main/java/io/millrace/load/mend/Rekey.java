package io.millrace.load.mend;

import io.millrace.load.Servers;
import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.clickhouse.Refusal;
import io.millrace.load.clickhouse.Sql;
import io.millrace.load.table.Ddl;
import io.millrace.load.table.Table;
import io.millrace.load.table.Tables;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.pipeline.TableName;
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
public final class Rekey {
  private static final Logger LOG = LoggerFactory.getLogger(Rekey.class);

  /** The server is silent for as long as the copy takes. */
  private static final Duration COPY_TIMEOUT = Duration.ofDays(2);

  private static final String WORK = "rekey";

  private Rekey() {}

  public static boolean isNeeded(Table table) {
    return !table.isUsersOwn() && !table.unsortedPartitionColumns().isEmpty();
  }

  /** Drops the old table, if a kill came between the exchange and its drop. */
  public static void dropLeftover(Servers servers, Table table) {
    TableName scratch = table.destination().scratch(WORK);
    if (!table.isUsersOwn()
        && !table.partitionKey().isEmpty()
        && servers.describe(table.destination(), scratch).table().isPresent()) {
      servers.execute(new Ddl(servers.pipeline().sink().cluster()).drop(scratch));
    }
  }

  public static void run(Servers servers, Table old) {
    LOG.info(
        "Copying {} to a table whose sorting key has {}",
        old.destination().name(),
        String.join(", ", old.unsortedPartitionColumns()));
    try (ClickHouse patient = new ClickHouse(servers.pipeline().sink(), COPY_TIMEOUT)) {
      servers
          .untilDone(() -> copy(servers, patient, old))
          .run(live -> live.token().equals(old.token()) && live.columns().equals(old.columns()));
    }
    LOG.info("{} has its new sorting key", old.destination().name());
  }

  /** One attempt, from the start, since a copy that failed has left some of its rows. */
  private static Exchange copy(Servers servers, ClickHouse clickHouse, Table old) {
    TableName scratch = old.destination().scratch(WORK);
    dropLeftover(servers, old);
    servers.tables().createWithTodaysKey(old, scratch);
    Table fresh =
        servers
            .describe(old.destination(), scratch)
            .table()
            .orElseThrow(() -> Tables.replaced(old.destination()));
    if (isNeeded(fresh)) {
      throw new MillraceException(
          "%s is partitioned by %s, which its route does not account for. Run `millrace replay FILE %1$s`."
              .formatted(old.destination().name(), old.partitionKey()));
    }
    Exchange exchange = new Exchange(servers, fresh);
    try {
      copyRows(clickHouse, old, scratch);
    } catch (Refusal refusal) {
      if (refusal.isMissingTable() || refusal.isMissingColumn()) {
        throw Tables.replaced(old.destination());
      }
      // Trying again at once would keep the disk full, and other tables from their turn.
      dropLeftover(servers, old);
      throw new MillraceException(
          "%s needs another sorting key, and ClickHouse refuses to copy it: %s. Load tries again."
              .formatted(old.destination().name(), refusal.getMessage()));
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
