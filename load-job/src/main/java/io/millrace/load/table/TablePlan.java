package io.millrace.load.table;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What to change next so that a table and its view have the columns that are wanted.
 *
 * @param columns the table's, once it is changed
 * @param changing the names of those that are new or wider
 */
record TablePlan(List<Column> columns, List<String> changing, boolean replacesView) {
  /**
   * @param refused the columns that the server will not change, which then stay as they are
   * @param limit how many to change at once. Taking one at a time finds which is refused.
   */
  static TablePlan between(
      TableCatalog.Found found, List<Column> wanted, Set<String> refused, long limit) {
    Table table = found.table().orElseThrow();
    Map<String, Column> old = new HashMap<>();
    table.columns().forEach(column -> old.put(column.name(), column));
    List<String> changing =
        wanted.stream()
            .filter(it -> !it.equals(old.get(it.name())) && !refused.contains(it.name()))
            .map(Column::name)
            .limit(limit)
            .toList();
    List<Column> columns =
        wanted.stream()
            .flatMap(
                it -> Stream.ofNullable(changing.contains(it.name()) ? it : old.get(it.name())))
            .toList();
    boolean hasView = table.storage().equals(table.destination().storage());
    return new TablePlan(
        columns, changing, hasView && !found.view().shows(columns, requireNonNull(table.stamp())));
  }

  /** Those of the changing columns that the table already has. */
  List<Column> widened(Table table) {
    Set<String> names = new HashSet<>(table.columns().stream().map(Column::name).toList());
    names.retainAll(Set.copyOf(changing));
    return columns.stream().filter(it -> names.contains(it.name())).toList();
  }

  /** In order. The view's follows the table's. */
  List<String> statements(Ddl ddl, Table table) {
    List<String> statements = new ArrayList<>();
    if (!changing.isEmpty()) {
      statements.add(ddl.alter(table, columns));
    }
    if (replacesView) {
      statements.add(
          ddl.replaceView(table.destination(), columns, requireNonNull(table.stamp()), Set.of()));
    }
    return statements;
  }
}
