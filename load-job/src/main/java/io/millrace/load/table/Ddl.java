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
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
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
    return createTable(storage, columns, elementsOf(columns), stamp, List.of(), null);
  }

  /** The same table, unreplicated, for as long as the statement runs. */
  static String createTemporaryTable(List<Column> columns, Stamp stamp) {
    return "CREATE TEMPORARY TABLE millrace_check "
        + new Ddl(null).structure(columns, elementsOf(columns), stamp, List.of(), null);
  }

  private static List<String> elementsOf(List<Column> columns) {
    return columns.stream().map(Column::sql).toList();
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
    return "CREATE TABLE IF NOT EXISTS %s%s %s"
        .formatted(
            Sql.name(storage),
            onCluster(),
            structure(columns, elements, stamp, settings, usersTtl));
  }

  private String structure(
      List<Column> columns,
      List<String> elements,
      Stamp stamp,
      List<String> settings,
      @Nullable String usersTtl) {
    Route.Options options = stamp.options();
    List<String> all = new ArrayList<>(elements);
    all.add(IdColumn.KEY_DEFINITION);
    all.add(
        Sql.name(stamp.guardColumn()) + " UInt8 EPHEMERAL COMMENT " + Sql.text(Json.write(stamp)));

    boolean keyed =
        !options.orderBy().isEmpty() || options.partitionBy() != null || options.ttl() != null;
    if (keyed) {
      all.add("INDEX millrace_id _id TYPE bloom_filter(0.001) GRANULARITY 1");
      // A batch has too many ids for a bloom filter, but a snapshot's lie close together.
      all.add("INDEX millrace_ids (%s, _id) TYPE minmax GRANULARITY 1".formatted(IdColumn.KEY));
    }
    idIndex(columns, stamp).ifPresent(index -> all.add("INDEX " + index));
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
    return "(\n  %s\n) ENGINE = %sReplacingMergeTree(%s)"
            .formatted(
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

  private static Optional<String> idIndex(List<Column> columns, Stamp stamp) {
    List<String> orderBy = stamp.options().orderBy();
    return View.idColumn(stamp)
        .index(View.dateType(columns), orderBy.isEmpty() || orderBy.get(0).equals(Names.ID));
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
            .collect(Collectors.toCollection(HashSet::new));
    filled.add(IdColumn.KEY);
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
    for (String term : options.orderBy()) {
      key.addAll(
          term.equals(Names.ID) ? List.of(IdColumn.KEY, term) : List.of(term(term, columns)));
    }
    key.addAll(List.of(IdColumn.KEY, Names.ID, Names.ID_TYPE, Names.SOURCE));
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

  /**
   * Makes a change, and runs any mutation in it to its end. It fails on any table but the one that
   * was described.
   */
  public String mutate(Table table, String change) {
    List<String> changes = nextRevision(table);
    changes.add(change);
    return alter(table.storage(), String.join(",\n  ", changes)) + " SETTINGS mutations_sync = 1";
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

  /** See {@link View#definition}. */
  public String replaceView(
      Destination destination, List<Column> columns, Stamp stamp, Set<String> retyped) {
    return "CREATE OR REPLACE VIEW %s%s %s"
        .formatted(
            Sql.name(destination.name()),
            onCluster(),
            View.definition(destination, columns, stamp, retyped));
  }

  /** For a new table. It leaves alone whatever has the name. */
  String createView(Destination destination, List<Column> columns, Stamp stamp) {
    return "CREATE VIEW IF NOT EXISTS %s%s %s"
        .formatted(
            Sql.name(destination.name()),
            onCluster(),
            View.definition(destination, columns, stamp, Set.of()));
  }

  /** Replaces the stamp, and fails if anyone has changed the table since it was described. */
  String restamp(Table table, Stamp stamp) {
    List<String> changes = nextRevision(table);
    changes.add(
        "COMMENT COLUMN " + Sql.name(stamp.guardColumn()) + " " + Sql.text(Json.write(stamp)));
    String name = View.idColumn(stamp).indexName();
    idIndex(table.columns(), stamp)
        .filter(index -> !table.definition().contains("INDEX " + name + " "))
        .ifPresent(index -> changes.add("ADD INDEX " + index));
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
