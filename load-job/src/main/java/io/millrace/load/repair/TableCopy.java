package io.millrace.load.repair;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.clickhouse.ServerError;
import io.millrace.load.column.CellReader;
import io.millrace.load.column.ColumnBuffer;
import io.millrace.load.column.ColumnType;
import io.millrace.load.column.Dates;
import io.millrace.load.column.Widening;
import io.millrace.load.row.Layout;
import io.millrace.load.row.RowCopier;
import io.millrace.load.table.Column;
import io.millrace.load.table.ColumnPlan;
import io.millrace.load.table.Ddl;
import io.millrace.load.table.IdKind;
import io.millrace.load.table.Table;
import io.millrace.load.table.TableCatalog;
import io.millrace.load.table.TableManager;
import io.millrace.runtime.retry.UnavailableException;
import io.millrace.runtime.sql.Sql;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.names.Names;
import io.millrace.schemas.types.ExtendedJson;
import io.millrace.schemas.types.Shape;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.time.ZoneId;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.stream.Stream;
import org.bson.BsonDocument;
import org.bson.BsonValue;

/**
 * Migrates a table that Kafka could not fill again, by copying its own rows. It keeps the token, so
 * load goes on from where it was, and must not write to it meanwhile. Readers see the old table
 * until one atomic exchange, and a kill leaves only a scratch table, which the next attempt drops.
 */
final class TableCopy {
  /** The server is silent for as long as it takes to count the rows. */
  private static final Duration TIMEOUT = Duration.ofDays(2);

  private static final int MAX_BLOCK_ROWS = 200_000;
  private static final long MAX_BLOCK_BYTES = 16 << 20;

  private final ClickHouse clickHouse;
  private final TableManager tables;
  private final Table old;
  private final List<Shape.Document> shapes;
  private final RowCopier copier;
  private final Dates dates;
  private final TableName scratch;
  private final Set<IdKind> ids = new TreeSet<>();
  private List<Column> columns = List.of();

  private TableCopy(
      ClickHouse clickHouse,
      TableManager tables,
      Table old,
      List<Shape.Document> shapes,
      ZoneId zone) {
    this.clickHouse = clickHouse;
    this.tables = tables;
    this.old = old;
    this.shapes = shapes;
    copier = new RowCopier(old, shapes);
    dates = Dates.of(clickHouse, zone);
    scratch = old.destination().migration();
  }

  static void run(
      ClickHouse usual, TableManager tables, Table old, List<Shape.Document> shapes, ZoneId zone) {
    try (ClickHouse slow = usual.withTimeout(TIMEOUT)) {
      slow.retry(new TableCopy(slow, tables, old, shapes, zone)::copy)
          .run(
              live ->
                  live.token().equals(old.token())
                      && live.columns().equals(old.columns())
                      && live.customizations().equals(old.customizations()));
    }
  }

  /** One attempt, from the start, since a copy that failed has left some of its rows. */
  private TableExchange copy() {
    clickHouse.execute(new Ddl(clickHouse.cluster()).drop(scratch));
    try {
      if (old.hasReplicas()) {
        clickHouse.execute(Ddl.syncReplica(old.storage()));
      }
      clickHouse.read(copier.query(), this::planColumns);
      tables.createLike(
          old,
          scratch,
          columns,
          requireNonNull(old.stamp()).withIds(ids).withVector(false).copyOf(old.id()));
      Table fresh = new TableCatalog(clickHouse).require(old.destination(), scratch);
      tables.requireViewsTake(old, fresh);
      TableExchange exchange = new TableExchange(clickHouse, tables, fresh);
      fill(fresh);
      return exchange;
    } catch (ServerError error) {
      // Trying again at once would keep the disk full, and other tables from their turn.
      throw error.isMissingTable()
          ? old.destination().replaced()
          : new MillraceException("ClickHouse refuses to copy it: " + error.getMessage() + ".");
    }
  }

  /** Reads every row once, for the types and the kinds of id that they need. */
  private boolean planColumns(InputStream answer) throws IOException {
    columns = tables.columnsLike(old, shapes);
    List<Layout.Slot> slots = copier.slots(columns, dates);
    Map<String, ColumnType> widened = new HashMap<>();
    Shape.Document idShape = Shape.Document.EMPTY;
    for (CellReader in = new CellReader(answer); in.hasMore(); ) {
      RowCopier.Row row = copier.read(in);
      ids.add(IdKind.of(row.key()));
      BsonDocument id = row.key().toCompoundId();
      if (!id.isEmpty() && !idShape.equals(ColumnPlan.shapeOfId(id.getDocument(Names.ID)))) {
        idShape = ColumnPlan.shapeOfId(id.getDocument(Names.ID));
        columns = tables.planOf(old).grow(columns, List.of(idShape));
      }
      BsonDocument extra = ExtendedJson.readExtra(row.extra());
      for (Layout.Slot slot : slots) {
        if (slot.widens()) {
          widened.put(
              slot.name(),
              Widening.toHold(
                  widened.getOrDefault(slot.name(), slot.type()),
                  copier.valueOf(row, extra, slot)));
        }
      }
    }
    columns =
        columns.stream()
            .map(it -> it.withType(widened.getOrDefault(it.name(), it.type())))
            .toList();
    return true;
  }

  /** The old table is dropped next, so the copy has to be whole, and to outlast a power failure. */
  private void fill(Table fresh) {
    List<String> syncs =
        Stream.of("fsync_after_insert", "fsync_part_directory")
            .filter(it -> !old.hasReplicas() && !old.engine().contains(it))
            .toList();
    String alter = "ALTER TABLE " + Sql.name(scratch);
    syncs.forEach(setting -> clickHouse.execute(alter + " MODIFY SETTING " + setting + " = 1"));
    long copied = clickHouse.read(copier.query(), answer -> insert(new CellReader(answer), fresh));
    if (copied
        < clickHouse
            .rows("SELECT count() AS n FROM " + copier.liveRows())
            .get(0)
            .path("n")
            .asLong()) {
      throw new UnavailableException("the rows of " + old.storage() + " were cut short");
    }
    syncs.forEach(setting -> clickHouse.execute(alter + " RESET SETTING " + setting));
  }

  private long insert(CellReader in, Table fresh) throws IOException {
    List<Layout.Slot> slots = copier.slots(fresh.columns(), dates);
    List<String> names = slots.stream().map(Layout.Slot::name).toList();
    int blankBytes = slots.stream().mapToInt(slot -> slot.type().blankBytes()).sum();
    String into =
        "%s (*%s) SETTINGS insert_allow_materialized_columns = 1"
            .formatted(
                Sql.name(scratch),
                fresh.columns().stream()
                    .filter(it -> it.defaultKind().equals("MATERIALIZED"))
                    .map(it -> ", " + Sql.name(it.name()))
                    .collect(joining()));
    long copied = 0;
    while (in.hasMore()) {
      List<ColumnBuffer> block = slots.stream().map(slot -> new ColumnBuffer(slot.type())).toList();
      long end = in.bytesRead() + MAX_BLOCK_BYTES;
      int rows = 0;
      for (;
          rows < MAX_BLOCK_ROWS && in.bytesRead() + (long) rows * blankBytes < end && in.hasMore();
          rows++) {
        List<BsonValue> cells = copier.convert(copier.read(in), slots);
        for (int i = 0; i < cells.size(); i++) {
          block.get(i).put(cells.get(i));
        }
      }
      int count = rows;
      clickHouse.insert(
          into,
          UUID.randomUUID().toString(),
          out -> ColumnBuffer.writeBlock(names, block, count, out));
      copied += rows;
    }
    return copied;
  }
}
