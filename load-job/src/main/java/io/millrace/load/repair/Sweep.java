package io.millrace.load.repair;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.clickhouse.ClickHouseProcess;
import io.millrace.load.column.ColumnBuffer;
import io.millrace.load.column.Transcoder;
import io.millrace.load.route.Destination;
import io.millrace.load.row.Event;
import io.millrace.load.table.Column;
import io.millrace.load.table.Ddl;
import io.millrace.load.table.DeleteMarkers;
import io.millrace.load.table.Table;
import io.millrace.load.table.TableCatalog;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.kafka.TopicScan;
import io.millrace.runtime.sql.Sql;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.binary.ByteSource;
import io.millrace.schemas.event.WireFormat;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Marks as deleted a collection's rows whose keys its topic no longer has: those whose tombstones
 * expired unread, or that belong to a topic which has been made again. It is safe beside a running
 * load. Keys are compared inside ClickHouse, so it needs little memory here.
 */
public final class Sweep {
  private static final Logger LOG = LoggerFactory.getLogger(Sweep.class);
  private static final Duration STATEMENT_TIMEOUT = Duration.ofHours(2);
  private static final int KEYS_PER_INSERT = 200_000;
  private static final int BYTES_PER_INSERT = 8 << 20;

  /** Where a key in the scratch table was seen. */
  private static final int IN_TABLE = 0;

  private static final int IN_TOPIC = 1;
  private static final int AS_TOMBSTONE = 2;

  private static final List<Column> SCRATCH =
      List.of(
          Column.of("id", "String"),
          Column.of("id_type", "String"),
          Column.of("version", "UInt64"),
          Column.of("seen", "UInt8"));

  /**
   * What a sweep came to.
   *
   * @param complete false if it could not judge the rows from before the topic's generation
   */
  public record Result(boolean complete, long removed) {}

  private final ClickHouse clickHouse;
  private final TableCatalog catalog;
  private final ControlTopic control;
  private final TopicEntry topic;

  public Sweep(ClickHouse clickHouse, ControlTopic control, TopicEntry topic) {
    this.clickHouse = clickHouse;
    this.control = control;
    catalog = new TableCatalog(clickHouse);
    this.topic = topic;
  }

  /** Whether one of Millrace's tables has any row of the collection. */
  public boolean hasRows(Table table) {
    return any(table, "", "1");
  }

  /** Whether the table has documents that the topic may lack, though MongoDB has them. */
  boolean awaitsResync(Table table) {
    if (isCutShort()) {
      return true;
    }
    String older = "_version < " + firstVersion();
    if (!control.refresh().topics().isWhole(topic)) {
      return any(table, " FINAL", "_deleted = 0 AND " + older);
    }
    // The entry is written in capture's transaction, which may yet be aborted.
    try (ControlTopic committed = control.openCommitted()) {
      return any(table, "", older) && !committed.refresh().topics().isWhole(topic);
    }
  }

  /** Whether the topic has only the documents that have changed since it began. */
  boolean isPartial() {
    return control.topics().beganPartial(topic) && !control.topics().isWhole(topic);
  }

  private boolean isCutShort() {
    return topic.isCutShort(control.brokers().starts(topic.topicPartitions()));
  }

  private String firstVersion() {
    return Long.toUnsignedString(TopicEntry.version(topic.generation(), 0));
  }

  private boolean any(Table table, String modifier, String condition) {
    String sql =
        "SELECT 1 FROM %s%s WHERE _source = %s AND %s LIMIT 1"
            .formatted(
                Sql.name(table.storage()),
                modifier,
                Sql.text(topic.namespace().toString()),
                condition);
    return !catalog.rowsOf(table.destination(), sql).isEmpty();
  }

  /**
   * Sweeps one table. A table that holds more than its topic is left alone.
   *
   * @throws Restart if the topic or the table has gone
   */
  public Result run(Destination destination) {
    Table table = describe(destination);
    if (!table.isMirror()) {
      return new Result(true, 0);
    }
    boolean complete = !awaitsResync(table);
    if (!complete && (!isPartial() || isCutShort())) {
      return new Result(false, 0);
    }
    // A topic that began without a snapshot answers only for the rows that it gave.
    String judged = complete ? "1" : "_version >= " + firstVersion();
    try (ClickHouse slow = clickHouse.withTimeout(STATEMENT_TIMEOUT)) {
      long removed = clickHouse.retry(() -> sweep(slow, describe(destination), judged));
      if (removed > 0) {
        LOG.info(
            "Removed {} row(s) from {} that {} no longer has",
            removed,
            destination.name(),
            topic.namespace());
      }
      return new Result(complete, removed);
    }
  }

  private Table describe(Destination destination) {
    return catalog.require(destination, destination.storage());
  }

  /** One attempt, from the start, since the scratch table is on one host only. */
  private long sweep(ClickHouse clickHouse, Table table, String judged) {
    String name = table.destination().scratch("sweep", topic.topic() + table.storage()).table();
    String database = table.storage().database();
    Ddl local = new Ddl(null);
    ClickHouseProcess server = ClickHouseProcess.of(clickHouse);
    // A sweep that was killed has left its scratch table. One that is running starts again.
    for (JsonNode left :
        clickHouse.rows(
            "SELECT name FROM system.tables WHERE database = %s AND startsWith(name, %s)"
                .formatted(Sql.text(database), Sql.text(name)))) {
      clickHouse.execute(local.drop(new TableName(database, left.path("name").asText())));
    }
    TableName scratch =
        new TableName(database, name + "_" + UUID.randomUUID().toString().substring(0, 8));
    clickHouse.execute(
        "CREATE TABLE %s (%s) ENGINE = MergeTree ORDER BY (id, id_type)"
            .formatted(
                Sql.name(scratch), SCRATCH.stream().map(Column::sql).collect(joining(", "))));
    String source = "_source = " + Sql.text(topic.namespace().toString());
    // The table comes first, so that every row that is judged is from a record the scan covers.
    clickHouse.execute(
        "INSERT INTO %s SELECT _id, _id_type, _version, %d FROM %s FINAL WHERE _deleted = 0 AND %s AND %s"
            .formatted(Sql.name(scratch), IN_TABLE, Sql.name(table.storage()), source, judged));
    copyKeys(clickHouse, scratch);
    String absent =
        "SELECT id, id_type, arrayJoin(groupArrayIf(version, seen = %d)) FROM %s GROUP BY id, id_type HAVING argMaxIf(seen, version, seen != %d) != %d"
            .formatted(IN_TABLE, Sql.name(scratch), IN_TABLE, IN_TOPIC);
    String inOrder = " SETTINGS optimize_aggregation_in_order = 1";
    long count =
        clickHouse
            .rows("SELECT count() AS n FROM (" + absent + ")" + inOrder)
            .get(0)
            .path("n")
            .asLong();
    if (count > 0) {
      // A key that a power failure has taken from the scratch table would pass for a deleted one.
      server.require(ClickHouseProcess.of(clickHouse));
      clickHouse.execute(
          new DeleteMarkers(table)
                  .mark(source + " AND (_id, _id_type, _version) IN (" + absent + ")")
              + inOrder);
    }
    clickHouse.execute(local.drop(scratch));
    return count;
  }

  private void copyKeys(ClickHouse clickHouse, TableName scratch) {
    try (TopicScan scan = control.brokers().scan(topic, Map.of())) {
      copyKeys(scan, clickHouse, scratch);
      // Compaction may have removed a record meanwhile, for a newer one past the scan's end.
      scan.extend();
      copyKeys(scan, clickHouse, scratch);
    }
  }

  private void copyKeys(TopicScan scan, ClickHouse clickHouse, TableName scratch) {
    while (!scan.isAtEnd()) {
      List<ColumnBuffer> columns =
          SCRATCH.stream().map(column -> new ColumnBuffer(column.type())).toList();
      int keys = 0;
      for (long bytes = 0;
          keys < KEYS_PER_INSERT && bytes < BYTES_PER_INSERT && !scan.isAtEnd(); ) {
        for (ConsumerRecord<byte[], byte[]> record : scan.poll()) {
          if (Event.isKey(record.key())) {
            ByteSource key = WireFormat.body(record.key());
            Transcoder.copyText(key, columns.get(0));
            Transcoder.copyText(key, columns.get(1));
            columns.get(2).value().int64(record.offset());
            columns.get(3).value().put(record.value() == null ? AS_TOMBSTONE : IN_TOPIC);
            bytes += record.key().length;
            keys++;
          }
        }
      }
      int rows = keys;
      List<String> names = SCRATCH.stream().map(Column::name).toList();
      clickHouse.insert(
          Sql.name(scratch),
          UUID.randomUUID().toString(),
          out -> ColumnBuffer.writeBlock(names, columns, rows, out));
    }
  }
}
