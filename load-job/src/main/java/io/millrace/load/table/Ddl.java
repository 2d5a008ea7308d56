package io.millrace.load.table;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.millrace.load.clickhouse.ServerError;
import io.millrace.load.route.Destination;
import io.millrace.runtime.config.Route;
import io.millrace.runtime.sql.Sql;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.Json;
import io.millrace.schemas.names.Names;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Writes the statements that make and change tables. It runs none of them.
 *
 * @param cluster the cluster that tables are replicated over, if there is one
 */
public record Ddl(@Nullable String cluster) {
  private static final String PAUSE = "millrace_paused";

  /** Remembers the tokens of this many inserts, so that one that is sent again is stored once. */
  private static final String DEDUPLICATION = "non_replicated_deduplication_window = 100";

  public String createDatabase(TableName table) {
    return "CREATE DATABASE IF NOT EXISTS " + Sql.name(table.database()) + onCluster();
  }

  public String createTable(TableName storage, List<Column> columns, Stamp stamp) {
    return createTable(
        storage, columns, columns.stream().map(Column::sql).toList(), stamp, List.of(), null);
  }

  /**
   * A table of the given elements: its columns, and whatever else the user has added.
   *
   * @param settings those of the table that it replaces, which take the place of ours
   * @param usersTtl a TTL clause that the route did not set
   */
  String createTable(
      TableName storage,
      List<Column> columns,
      List<String> elements,
      Stamp stamp,
      List<String> settings,
      @Nullable String usersTtl) {
    Route.Options options = stamp.options();
    List<String> all = new ArrayList<>(elements);
    all.add(
        Sql.name(stamp.guardColumn()) + " UInt8 EPHEMERAL COMMENT " + Sql.text(Json.write(stamp)));
    boolean keyed =
        !options.orderBy().isEmpty() || options.partitionBy() != null || options.ttl() != null;
    if (keyed) {
      all.add("INDEX millrace_id _id TYPE bloom_filter(0.001) GRANULARITY 1");
    }
    all.add("CONSTRAINT " + stamp.constraint(1) + " CHECK 1");

    Map<String, String> byName = new LinkedHashMap<>();
    Stream.of(
            cluster == null ? Stream.of(DEDUPLICATION) : Stream.<String>empty(),
            settings.stream(),
            keyed ? Stream.of("allow_nullable_key = 1") : Stream.<String>empty())
        .flatMap(some -> some)
        .forEach(setting -> byName.put(Sql.head(setting), setting));

    String partitionBy =
        options.partitionBy() == null ? null : term(options.partitionBy(), columns);
    String ttl = options.ttl() == null ? usersTtl : ttl(options.ttl(), columns);
    return "CREATE TABLE IF NOT EXISTS %s%s (\n  %s\n) ENGINE = %sReplacingMergeTree(%s)"
            .formatted(
                Sql.name(storage),
                onCluster(),
                String.join(",\n  ", all),
                cluster == null ? "" : "Replicated",
                options.history() ? "_version" : "_version, _deleted")
        + (partitionBy == null ? "" : "\nPARTITION BY " + partitionBy)
        + "\nORDER BY ("
        + String.join(", ", sortingKey(options, columns))
        + ")"
        + (ttl == null ? "" : "\nTTL " + ttl)
        + (byName.isEmpty() ? "" : "\nSETTINGS " + String.join(", ", byName.values()));
  }

  /** The columns that a table's keys read. */
  static Set<String> keyColumns(Route.Options options, List<Column> columns) {
    return Sql.columnsIn(String.join(", ", sortingKey(options, columns)));
  }

  /** Works out a table's keys for the row of a delete, which has no fields. */
  static String keysOfADelete(Route.Options options, List<Column> columns) {
    // A delete does have an id, a source and a time, which cannot be known here.
    Set<String> filled =
        columns.stream()
            .map(Column::name)
            .filter(name -> Role.ofName(name) != Role.FIELD || FieldPath.of(name, options).isId())
            .collect(toSet());
    String keys =
        Stream.concat(
                Stream.of("1"),
                sortingKey(options, columns).stream()
                    .filter(key -> Collections.disjoint(Sql.columnsIn(key), filled)))
            .collect(joining(", "));
    Set<String> read = Sql.columnsIn(keys);
    return "SELECT %s FROM (SELECT 1%s)"
        .formatted(
            keys,
            columns.stream()
                .filter(column -> read.contains(column.name()))
                .map(
                    column ->
                        ", materialize(defaultValueOfTypeName(%s)) AS %s"
                            .formatted(Sql.text(column.sqlType()), Sql.name(column.name())))
                .collect(joining()));
  }

  /**
   * The partition and the TTL rules are in the key so that a row is only ever replaced by one that
   * lives in the same place for as long. Otherwise an older row could outlive the newer. So are the
   * partition's own columns: see {@link Table#unsortedPartitionColumns}.
   */
  private static Set<String> sortingKey(Route.Options options, List<Column> columns) {
    Set<String> key = new LinkedHashSet<>();
    options.orderBy().forEach(term -> key.add(term(term, columns)));
    key.addAll(List.of(Names.ID, Names.ID_TYPE, Names.SOURCE));
    if (options.history()) {
      key.add(Names.VERSION);
      return key;
    }
    if (options.partitionBy() != null) {
      String partitionBy = term(options.partitionBy(), columns);
      List<String> terms = Sql.terms(partitionBy).stream().map(it -> term(it, columns)).toList();
      key.addAll(terms);
      columnsRead(String.join(", ", terms), columns)
          .forEach(it -> key.add(term(Sql.head(it).equals(it) ? Sql.unquote(it) : it, columns)));
    }
    if (options.ttl() != null) {
      for (TtlRule rule : TtlRule.parse(options.ttl())) {
        key.add(expiry(rule, columns));
        rule.condition()
            .filter(unused -> !rule.groupsRows())
            .ifPresent(it -> key.add("ifNull(%s, 0)".formatted(it)));
      }
    }
    return key;
  }

  /** The columns, or elements of them, that an expression reads, as it writes them. */
  static List<String> columnsRead(String expression, List<Column> columns) {
    Set<String> names = columns.stream().map(Column::name).collect(toSet());
    return Sql.namesIn(expression).stream()
        .filter(
            it ->
                names.contains(Sql.plain(it))
                    || names.contains(Sql.unquote(Sql.head(it)))
                    || names.contains(Sql.plain(it).split("\\.", 2)[0]))
        .distinct()
        .toList();
  }

  /** A column's name is quoted if it has to be, and anything else is the user's SQL. */
  private static String term(String text, List<Column> columns) {
    boolean column = columns.stream().anyMatch(it -> it.name().equals(text));
    return column && !Names.OURS.contains(text) ? Sql.name(text) : text;
  }

  private static String ttl(String rules, List<Column> columns) {
    return TtlRule.parse(rules).stream()
        .map(rule -> expiry(rule, columns) + rule.action())
        .collect(joining(", "));
  }

  /** A row with no date never expires, and a date beyond 2106 does not wrap into the past. */
  private static String expiry(TtlRule rule, List<Column> columns) {
    return "toDateTime(least(greatest(ifNull(toInt64(toDateTime64(%s, 0)), 4294967295), 1), 4294967295))"
        .formatted(term(rule.time(), columns));
  }

  /** Adds and widens columns, and fails if anyone else has since the table was described. */
  public String alter(Table table, List<Column> wanted) {
    List<String> changes = nextRevision(table);
    Map<String, String> types = new HashMap<>();
    table.columns().forEach(column -> types.put(column.name(), column.sqlType()));
    String place = " FIRST";
    for (Column column : wanted) {
      if (!types.containsKey(column.name())) {
        changes.add("ADD COLUMN " + column.sql() + place);
      } else if (!column.sqlType().equals(types.get(column.name()))) {
        changes.add("MODIFY COLUMN " + column.sql());
      }
      place = " AFTER " + Sql.name(column.name());
    }
    return alter(table.storage(), String.join(",\n  ", changes));
  }

  private static List<String> nextRevision(Table table) {
    Stamp stamp = requireNonNull(table.stamp());
    int revision = stamp.revisionIn(table.definition());
    List<String> changes = new ArrayList<>();
    if (revision > 0) {
      changes.add("DROP CONSTRAINT " + stamp.constraint(revision));
    }
    changes.add("ADD CONSTRAINT " + stamp.constraint(revision + 1) + " CHECK 1");
    return changes;
  }

  /** The columns that the view of a table shows. */
  public static List<Column> shown(List<Column> columns, Route.Options options) {
    return columns.stream()
        .filter(column -> !column.defaultKind().equals("EPHEMERAL"))
        .filter(column -> !column.name().equals(Names.DELETED))
        .filter(column -> options.history() || !column.name().equals(Names.VERSION))
        .map(column -> Column.of(column.name(), column.sqlType()))
        .toList();
  }

  /** A view keeps the types that it was made with, so it is replaced with each change. */
  public String replaceView(Destination destination, List<Column> columns, Route.Options options) {
    return "CREATE OR REPLACE VIEW %s%s AS\nSELECT %s\nFROM %s FINAL%s"
        .formatted(
            Sql.name(destination.name()),
            onCluster(),
            Sql.names(shown(columns, options).stream().map(Column::name).toList()),
            Sql.name(destination.storage()),
            options.history() ? "" : " WHERE _deleted = 0");
  }

  /** Whether a view's query, as the server prints it, is one that {@link #replaceView} writes. */
  static boolean isOurView(String query, Destination destination) {
    int from = Sql.find(query, " FROM ");
    if (!query.startsWith("SELECT ") || from < 0) {
      return false;
    }
    List<String> selected = Sql.split(query.substring("SELECT ".length(), from));
    String source = query.substring(from + " FROM ".length());
    String database = Sql.head(source);
    String rest = source.substring(database.length()).replaceFirst("^\\.", "");
    String table = rest.isEmpty() ? "" : Sql.head(rest);
    return new TableName(Sql.unquote(database), Sql.unquote(table)).equals(destination.storage())
        && List.of(" FINAL", " FINAL WHERE _deleted = 0").contains(rest.substring(table.length()))
        && selected.stream().allMatch(it -> Sql.head(it).equals(it))
        && selected.containsAll(List.of(Names.ID, Names.ID_TYPE, Names.SOURCE, Names.EXTRA));
  }

  /** Replaces the stamp, and fails if anyone has changed the table since it was described. */
  String restamp(Table table, Stamp stamp) {
    List<String> changes = nextRevision(table);
    changes.add(
        "COMMENT COLUMN " + Sql.name(stamp.guardColumn()) + " " + Sql.text(Json.write(stamp)));
    return alter(table.storage(), String.join(",\n  ", changes));
  }

  /** Refuses inserts until a time by the server's clock, so a replay that dies holds nobody up. */
  public String pause(TableName storage, long untilSeconds) {
    return alter(
        storage,
        "DROP CONSTRAINT IF EXISTS %1$s, ADD CONSTRAINT %1$s CHECK toUnixTimestamp(now()) > %2$s"
            .formatted(PAUSE, untilSeconds));
  }

  static boolean hasBeenPaused(String definition) {
    return definition.contains("CONSTRAINT " + PAUSE + " ");
  }

  /** Whether an insert was refused because of {@link #pause}. */
  public static boolean isPause(ServerError error) {
    return error.detail().startsWith("Constraint `" + PAUSE + "`");
  }

  /** With no filter but on the marker, so that nothing is pruned before {@code FINAL}. */
  public static String copyLiveRows(Table from, TableName to) {
    String columns =
        Sql.names(
            from.columns().stream()
                .filter(it -> it.isInsertable() || it.defaultKind().equals("MATERIALIZED"))
                .map(Column::name)
                .toList());
    return "INSERT INTO %1$s (%2$s) SELECT %2$s FROM %3$s FINAL WHERE _deleted = 0 SETTINGS insert_allow_materialized_columns = 1, insert_deduplicate = 0"
        .formatted(Sql.name(to), columns, Sql.name(from.storage()));
  }

  /** Waits until this replica has the rows that the others have acknowledged. */
  public static String syncReplica(TableName table) {
    return "SYSTEM SYNC REPLICA " + Sql.name(table) + " LIGHTWEIGHT";
  }

  public String exchange(TableName one, TableName other) {
    return "EXCHANGE TABLES " + Sql.name(one) + " AND " + Sql.name(other) + onCluster();
  }

  public String rename(TableName from, TableName to) {
    return "RENAME TABLE " + Sql.name(from) + " TO " + Sql.name(to) + onCluster();
  }

  public String drop(TableName table) {
    return "DROP TABLE IF EXISTS "
        + Sql.name(table)
        + onCluster()
        + " SETTINGS max_table_size_to_drop = 0";
  }

  private String alter(TableName table, String changes) {
    return "ALTER TABLE " + Sql.name(table) + onCluster() + "\n  " + changes;
  }

  private String onCluster() {
    return cluster == null ? "" : " ON CLUSTER " + Sql.name(cluster);
  }
}
