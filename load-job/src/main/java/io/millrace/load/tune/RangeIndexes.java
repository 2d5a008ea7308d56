package io.millrace.load.tune;

import static java.util.stream.Collectors.joining;

import io.millrace.load.column.ColumnType;
import io.millrace.load.table.Column;
import io.millrace.load.table.Table;
import io.millrace.runtime.sql.Sql;
import io.millrace.schemas.names.Names;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Min-max indexes on dates, which mostly rise with ids. A filter on one then passes over most rows.
 */
final class RangeIndexes {
  private RangeIndexes() {}

  /** The change that adds and builds those that a table lacks. */
  static Optional<String> missingFrom(Table table) {
    List<Column> dates =
        table.columns().stream()
            .filter(
                it ->
                    it.isStored()
                        && it.type() instanceof ColumnType.Scalar scalar
                        && scalar.plain().startsWith("Date"))
            .filter(it -> !table.definition().contains("INDEX " + nameFor(it) + " "))
            .toList();
    Stream<String> add =
        dates.stream()
            .map(
                it ->
                    "ADD INDEX %s %s TYPE minmax GRANULARITY 1"
                        .formatted(nameFor(it), Sql.name(it.name())));
    Stream<String> build = dates.stream().map(it -> "MATERIALIZE INDEX " + nameFor(it));
    return Optional.of(Stream.concat(add, build).collect(joining(", ")))
        .filter(it -> !it.isEmpty());
  }

  private static String nameFor(Column column) {
    return "millrace_range_" + Names.digest(column.name()).substring(0, 8);
  }
}
