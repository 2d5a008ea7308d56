package io.millrace.load.table;

import static java.util.stream.Collectors.joining;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.column.ColumnType;
import io.millrace.load.route.Destination;
import io.millrace.runtime.check.Finding;
import io.millrace.runtime.config.Route;
import io.millrace.runtime.sql.Sql;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.names.Names;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;

/** Judges a route's options, and the table that it names, against the promises. */
public final class TableChecks {
  private TableChecks() {}

  /** What the route gives up or gets wrong, whether or not its table exists. */
  public static List<Finding> of(
      Destination destination, Optional<Table> existing, int collections) {
    String name = destination.name().toString();
    Route.Options options = destination.options();
    List<Finding> findings = new ArrayList<>();
    boolean own = existing.filter(Table::isUsersOwn).isPresent();
    for (String column : options.columns().keySet()) {
      if (!own && !Names.column(Names.original(column)).equals(column)) {
        findings.add(
            Finding.failed(
                name,
                "The route declares the column %s, whose name is reserved or has a dot."
                    .formatted(column),
                "Give it another name, and its field under from."));
      }
    }
    if (options.ignoreDeletes() && !options.history()) {
      findings.add(
          Finding.warning(
              name,
              "With deletes: ignore it keeps rows that MongoDB has deleted, which Kafka cannot give back.",
              "Back it up."));
    }
    if (options.history()) {
      findings.add(
          Finding.warning(
              name,
              "With mode: history it holds changes that compaction removes from Kafka.",
              "Back it up, and never stop load for longer than the topic's min.compaction.lag.ms."));
    }
    if (options.ttl() != null && !own) {
      findings.add(
          Finding.warning(
              name,
              "Its ttl removes rows that MongoDB may still have.",
              "Remove ttl to keep every document."));
    }
    existing.ifPresent(
        table ->
            findings.addAll(
                refusal(table).map(List::of).orElseGet(() -> risks(table, collections))));
    return findings;
  }

  /** Throws if load must not write to the table. */
  public static void requireUsable(Table table) {
    require(refusal(table));
  }

  static void require(Optional<Finding> refusal) {
    if (refusal.filter(it -> it.level() == Finding.Level.FAILED).isPresent()) {
      Finding why = refusal.get();
      throw new MillraceException(why.subject() + ": " + why.message() + " " + why.fix());
    }
  }

  private static Optional<Finding> refusal(Table table) {
    String name = table.destination().name().toString();
    Route.Options file = table.destination().options();
    if (file.history() != table.options().history()) {
      return Optional.of(
          Finding.failed(
              name,
              "It was made with mode: %s, and the route now says otherwise."
                  .formatted(file.history() ? "latest" : "history"),
              "Route to another table, or drop %s and %s.".formatted(name, table.storage())));
    }
    if (table.options().ignoreDeletes() && !file.ignoreDeletes()) {
      return Optional.of(
          Finding.failed(
              name,
              "It has been loaded with deletes: ignore, so it may hold rows that are nowhere else, and the route no longer says so.",
              "Put `deletes: ignore` back. Or, to give those rows up, drop %s: load makes it again from Kafka."
                  .formatted(table.storage())));
    }
    if (table.isUsersOwn() && table.appliesDeletes() && !table.hasMarkers()) {
      return Optional.of(
          Finding.failed(
              name,
              "This table cannot mark a row as deleted, so it would keep documents that MongoDB deletes.",
              "Either add `deletes: ignore` to its route, or move to a table that can:\n"
                  + markedCopy(table)));
    }

    if (table.isUsersOwn()) {
      Set<String> columns = table.columns().stream().map(Column::name).collect(Collectors.toSet());
      return file.columns().keySet().stream()
          .filter(column -> !columns.contains(column))
          .findFirst()
          .map(
              column ->
                  Finding.failed(
                      name,
                      "The route fills the column %s, which this table lacks.".formatted(column),
                      "Add the column, or remove it from the route: load never alters your table."));
    }
    return Optional.empty();
  }

  /** What a filter does to the user's own table, if this server prunes it before {@code FINAL}. */
  public static Optional<Finding> prunedBeforeFinal(Table table, ClickHouse clickHouse) {
    String columns = String.join(", ", table.unsortedPartitionColumns());
    String defers =
        "SELECT 1 FROM system.settings WHERE name = 'defer_partition_pruning_after_final' AND value = '1'";
    if (!table.isUsersOwn()
        || columns.isEmpty()
        || (!table.sortsByPartition() && !clickHouse.rows(defers).isEmpty())) {
      return Optional.empty();
    }
    return Optional.of(
        new Finding(
            table.appliesDeletes() ? Finding.Level.FAILED : Finding.Level.WARNING,
            table.destination().name().toString(),
            "Its PARTITION BY reads %s, which its ORDER BY lacks, so a filter on that shows rows that have been %s, even under FINAL."
                .formatted(columns, table.appliesDeletes() ? "changed or deleted" : "changed"),
            "Make it again with ORDER BY (%s, %s), and load fills it from Kafka."
                .formatted(table.sortingKey(), columns)));
  }

  private static String markedCopy(Table table) {
    List<Column> columns = new ArrayList<>(List.of(Column.of(Names.ID, "String")));
    table.columns().stream()
        .filter(column -> column.isInsertable() && table.roleOf(column) == Role.FIELD)
        .forEach(columns::add);
    columns.add(Column.of(Names.VERSION, "UInt64"));
    columns.add(Column.of(Names.DELETED, "UInt8"));
    TableName name = table.storage();
    return "CREATE TABLE %s (%s) ENGINE = ReplacingMergeTree(_version, _deleted) ORDER BY _id"
        .formatted(
            Sql.name(new TableName(name.database(), name.table() + "_new")),
            columns.stream().map(Column::sql).collect(joining(", ")));
  }

  private static List<Finding> risks(Table table, int collections) {
    String name = table.destination().name().toString();
    Route.Options file = table.destination().options();
    List<Finding> findings = new ArrayList<>();
    BiConsumer<String, String> warn =
        (message, fix) -> findings.add(Finding.warning(name, message, fix));
    if (!table.options().equals(file)) {
      warn.accept(
          "It was made under other route options, which stay in force.",
          table.isMirror()
              ? "Apply the new ones with `millrace replay FILE %s`.".formatted(name)
              : "It is only ever added to, so route to a new table to have the new ones.");
    }
    for (Column column : table.columns()) {
      boolean wanted = table.isUsersOwn() || file.columns().containsKey(column.name());
      if (wanted && column.defaultKind().isEmpty() && column.type() instanceof ColumnType.Opaque) {
        warn.accept(
            "Load cannot write the type %s, so the column %s stays empty."
                .formatted(column.sqlType(), column.name()),
            "Use a String column, and derive this one from it with MATERIALIZED.");
      }
    }
    if (!table.isUsersOwn()) {
      return findings;
    }
    warn.accept(
        table.isReplacing()
            ? "This is your own table: it keeps only the fields it has columns for, shows each row once only under FINAL, and keeps a row whose delete Kafka has lost or expired."
            : "This is your own table: it keeps only the fields it has columns for, and gets another row for each update, and for each record that is read again after a crash.",
        "For an exact copy, route to a name that does not exist yet.");
    if (!table.isReplacing()
        && !table.engine().matches("(?s)(Replicated|Shared).*|.*deduplication_window = [1-9].*")) {
      warn.accept(
          "An insert whose answer is lost is stored twice.",
          "ALTER TABLE %s MODIFY SETTING non_replicated_deduplication_window = 100"
              .formatted(Sql.name(table.storage())));
    }
    if (!file.orderBy().isEmpty()
        || file.partitionBy() != null
        || file.ttl() != null
        || file.columns().values().stream().anyMatch(column -> column.type() != null)) {
      warn.accept(
          "order-by, partition-by, ttl and type have no effect on your own table.",
          "Remove them from the route.");
    }
    if (collections > 1
        && table.isReplacing()
        && table.column(Role.SOURCE).filter(Column::inKey).isEmpty()) {
      warn.accept(
          "Several collections feed it, and their documents replace each other where keys are equal.",
          "Add a column _source String, and put it in the sorting key.");
    }
    return findings;
  }
}
