package io.millrace.load.table;

import com.fasterxml.jackson.databind.JsonNode;
import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.clickhouse.ServerError;
import io.millrace.load.route.Destination;
import io.millrace.runtime.retry.RestartException;
import io.millrace.runtime.sql.Sql;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.Json;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.names.Names;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads what ClickHouse has under a routed name. It changes nothing. */
public final class TableCatalog {
  /**
   * What is there.
   *
   * @param view with no columns if there is none
   */
  public record Found(Optional<Table> table, View view) {}

  private record Entry(JsonNode table, List<Column> columns, @Nullable Stamp stamp) {
    String text(String property) {
      return table.path(property).asText();
    }

    boolean isOurView(Destination destination) {
      return text("engine").equals("View") && View.isOurs(text("as_select"), destination);
    }

    Table as(Destination destination, TableName storage) {
      return new Table(
          destination,
          storage,
          text("uuid"),
          stamp,
          columns,
          text("engine_full"),
          text("sorting_key"),
          text("partition_key"),
          text("create_table_query"));
    }
  }

  private final ClickHouse clickHouse;

  public TableCatalog(ClickHouse clickHouse) {
    this.clickHouse = clickHouse;
  }

  /**
   * Describes a routed name.
   *
   * @throws MillraceException if the name is taken by something that load cannot use
   */
  public Found describe(Destination destination) {
    Supplier<Found> look =
        () ->
            found(destination, read(destination.name().database(), namesOf(destination).toList()));
    try {
      return look.get();
    } catch (MillraceException unusable) {
      // A view that is being replaced at this instant can seem to be a stranger's.
      return look.get();
    }
  }

  /**
   * The same for many at once, without those that load cannot use. Each query of the catalog costs
   * in proportion to all the tables of its database.
   */
  public Map<Destination, Found> describeAll(Collection<Destination> destinations) {
    Map<Destination, Found> all = new HashMap<>();
    destinations.stream()
        .collect(Collectors.groupingBy(it -> it.name().database()))
        .forEach(
            (database, some) -> {
              Map<String, Entry> entries =
                  read(database, some.stream().flatMap(TableCatalog::namesOf).toList());
              for (Destination destination : some) {
                try {
                  all.put(destination, found(destination, entries));
                } catch (MillraceException unusable) {
                  // Describing it alone gives the reason.
                }
              }
            });
    return all;
  }

  private static Stream<String> namesOf(Destination destination) {
    return Stream.of(destination.name().table(), destination.storage().table());
  }

  private static Found found(Destination destination, Map<String, Entry> entries) {
    TableName name = destination.name();
    TableName storage = destination.storage();
    Entry routed = entries.get(name.table());
    Entry rows = entries.get(storage.table());
    if (routed != null && routed.text("engine").endsWith("MergeTree")) {
      Entry own = new Entry(routed.table, routed.columns, null);
      return new Found(Optional.of(own.as(destination, name)), View.NONE);
    }
    boolean view = routed != null && routed.text("engine").equals("View");
    if (routed != null && view && !routed.isOurView(destination)) {
      throw new MillraceException(
          name
              + " is a view that Millrace did not make, so load leaves it alone. Rename it, or route to another name.");
    }
    if (routed != null && !view) {
      throw new MillraceException(
          "%s exists with the engine %s, and load writes only to a MergeTree table. Drop it, or route to another name."
              .formatted(name, routed.text("engine")));
    }
    if (rows != null && rows.stamp == null) {
      throw new MillraceException(
          "%s lacks the column %s... that marks it as Millrace's. Drop or rename it, and load makes it again from Kafka."
              .formatted(storage, Names.GUARD_PREFIX));
    }
    return new Found(
        Optional.ofNullable(rows).map(entry -> entry.as(destination, storage)),
        routed == null ? View.NONE : View.of(routed.columns, routed.text("as_select")));
  }

  /** Whether a routed name is a view as load writes it. */
  public boolean hasOurView(Destination destination) {
    Entry routed =
        read(destination.name().database(), List.of(destination.name().table()))
            .get(destination.name().table());
    return routed != null && routed.isOurView(destination);
  }

  /** Describes the table that rows are inserted into: the user's own, the view's, or a replay's. */
  public Found describe(Destination destination, TableName storage) {
    if (storage.equals(destination.name()) || storage.equals(destination.storage())) {
      return describe(destination);
    }
    Entry entry = read(storage.database(), List.of(storage.table())).get(storage.table());
    return new Found(Optional.ofNullable(entry).map(it -> it.as(destination, storage)), View.NONE);
  }

  /** The table that rows are inserted into. It waits for an answer. */
  public Optional<Table> find(Destination destination, TableName storage) {
    return clickHouse.retry(() -> describe(destination, storage)).table();
  }

  /**
   * A table as it is now, in one attempt.
   *
   * @throws RestartException if another has taken its place
   */
  public Table current(Table table) {
    return describe(table.destination(), table.storage())
        .table()
        .filter(it -> it.id().equals(table.id()))
        .orElseThrow(table.destination()::replaced);
  }

  /** The same for a table that must still be there. */
  public Table require(Destination destination, TableName storage) {
    return find(destination, storage).orElseThrow(destination::replaced);
  }

  /**
   * Waits for the answer to a query of a routed name's table.
   *
   * @throws RestartException if that has gone
   */
  public List<JsonNode> rowsOf(Destination destination, String sql) {
    return clickHouse.retry(
        () -> {
          try {
            return clickHouse.rows(sql);
          } catch (ServerError error) {
            throw error.isMissingTable() || error.isMissingColumn()
                ? destination.replaced()
                : error;
          }
        });
  }

  /** For each table and view in these databases, a text that changes when its definition does. */
  public Map<TableName, String> revisions(Collection<String> databases) {
    Map<TableName, String> revisions = new HashMap<>();
    // The time is in seconds, so a recent one may yet stand for another change.
    String sql =
        "SELECT database, name, toString((uuid, metadata_modification_time, metadata_modification_time >= now() - 1)) AS revision FROM system.tables WHERE database IN (%s)";
    for (JsonNode row : clickHouse.rows(sql.formatted(Sql.texts(databases)))) {
      revisions.put(
          new TableName(row.path("database").asText(), row.path("name").asText()),
          row.path("revision").asText());
    }
    return revisions;
  }

  /** Tables are read before columns, so a revision is never newer than the columns beside it. */
  private Map<String, Entry> read(String database, List<String> names) {
    List<JsonNode> tables =
        clickHouse.rows(
            "SELECT name, uuid, engine, engine_full, sorting_key, partition_key, as_select, create_table_query FROM system.tables"
                + where(database, "name", names));
    List<JsonNode> columns =
        tables.isEmpty()
            ? List.of()
            : clickHouse.rows(
                "SELECT table, name, type, default_kind, comment, is_in_sorting_key OR is_in_partition_key AS in_key FROM system.columns"
                    + where(database, "table", names)
                    + " ORDER BY position");
    Map<String, Entry> entries = new HashMap<>();
    Map<JsonNode, List<JsonNode>> byTable =
        columns.stream().collect(Collectors.groupingBy(it -> it.get("table")));
    for (JsonNode table : tables) {
      List<JsonNode> own = byTable.getOrDefault(table.get("name"), List.of());
      if (!own.isEmpty()) {
        entries.put(table.path("name").asText(), entry(table, own));
      }
    }
    return entries;
  }

  private static String where(String database, String column, List<String> names) {
    return " WHERE database = %s AND %s IN (%s)"
        .formatted(Sql.text(database), column, Sql.texts(names));
  }

  private static Entry entry(JsonNode table, List<JsonNode> rows) {
    // The server does not count a Tuple as being in the key when one of its elements is.
    Set<String> inKey = Sql.columnsIn(table.path("sorting_key").asText());
    List<Column> columns = new ArrayList<>();
    Stamp stamp = null;
    for (JsonNode row : rows) {
      String name = row.path("name").asText();
      String comment = row.path("comment").asText();
      if (name.startsWith(Names.GUARD_PREFIX) && comment.startsWith("{")) {
        stamp = Json.read(comment, Stamp.class);
      } else if (!Set.of(IdColumn.KEY, DeletionVector.HASH, DeletionVector.STATE).contains(name)) {
        columns.add(
            new Column(
                name,
                row.path("type").asText(),
                row.path("default_kind").asText(),
                row.path("in_key").asInt() != 0 || inKey.contains(name)));
      }
    }
    return new Entry(table, List.copyOf(columns), stamp);
  }
}
