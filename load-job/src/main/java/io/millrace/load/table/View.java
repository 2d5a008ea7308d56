package io.millrace.load.table;

import static java.util.stream.Collectors.joining;

import io.millrace.load.column.ColumnType;
import io.millrace.load.route.Destination;
import io.millrace.runtime.sql.Sql;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.names.Names;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * The view under a routed name.
 *
 * @param columns as the server has recorded them. It casts to those types, so the view is replaced
 *     with each change.
 * @param idAsBytes the one thing about it that those do not tell
 */
public record View(List<Column> columns, boolean idAsBytes) {
  public static final View NONE = new View(List.of(), false);

  private static final String WHILE_RETYPED =
      "if(toTypeName(%1$s) = toTypeName(%2$s), CAST(%1$s, %3$s), %2$s)";

  /** One column, and the expression that gives it. */
  private record Item(Column column, String expression) {
    String sql() {
      String name = Sql.name(column.name());
      return Sql.unquote(expression).equals(column.name()) ? name : expression + " AS " + name;
    }
  }

  /** Whether this is the view that a table of these columns should have. */
  boolean shows(List<Column> table, Stamp stamp) {
    List<Item> items = items(table, stamp);
    return idAsBytes == (idColumn(stamp) == IdColumn.BYTES)
        && items.size() == columns.size()
        && IntStream.range(0, items.size())
            .allMatch(
                i ->
                    items.get(i).column.name().equals(columns.get(i).name())
                        && items.get(i).column.type().equals(columns.get(i).type()));
  }

  /**
   * The query of a table's view.
   *
   * @param retyped columns that are about to get another type, which then read as missing until the
   *     view is replaced. A cast could fail.
   */
  static String query(
      Destination destination, List<Column> table, Stamp stamp, Set<String> retyped) {
    String selected =
        items(table, stamp).stream()
            .map(
                item -> {
                  String type = Sql.text(item.column.sqlType());
                  return retyped.contains(item.column.name())
                      ? new Item(
                          item.column,
                          WHILE_RETYPED.formatted(
                              item.expression, "defaultValueOfTypeName(" + type + ")", type))
                      : item;
                })
            .map(Item::sql)
            .collect(joining(", "));
    return "SELECT %s\nFROM %s FINAL%s"
        .formatted(
            selected,
            Sql.name(destination.storage()),
            stamp.options().history() ? "" : " WHERE _deleted = 0");
  }

  /** Whether a view's query, as the server prints it, is one that {@link #query} writes. */
  static boolean isOurs(String query, Destination destination) {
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
        && selected.stream()
            .allMatch(
                it ->
                    Sql.head(it).equals(it)
                        || it.contains(IdColumn.KEY)
                        || it.startsWith(IdColumn.DECODE + "(JSONExtractString(_id,")
                        || it.startsWith("if(toTypeName("))
        && selected.containsAll(List.of(Names.ID_TYPE, Names.SOURCE, Names.EXTRA));
  }

  static IdColumn idColumn(Stamp stamp) {
    return IdColumn.of(Objects.requireNonNullElse(stamp.ids(), Set.of()));
  }

  static String dateType(List<Column> table) {
    return table.stream()
        .filter(it -> it.name().equals(Names.CHANGED_AT))
        .map(Column::sqlType)
        .findFirst()
        .orElse("DateTime64(3, 'UTC')");
  }

  private static List<Item> items(List<Column> table, Stamp stamp) {
    List<Item> items = new ArrayList<>();
    for (Column column : table) {
      String name = column.name();
      if (name.equals(Names.ID)) {
        IdColumn id = idColumn(stamp);
        items.add(
            new Item(Column.of(name, id.type(dateType(table))), id.expression(dateType(table))));
      } else if (name.equals(IdColumn.FIELDS)
          && column.type() instanceof ColumnType.TupleOf fields) {
        // They follow the id.
        items.addAll(
            Math.min(1, items.size()),
            fields.elements().values().stream()
                .map(
                    it ->
                        new Item(
                            Column.of(Names.ID + "." + it.name(), it.type().sql()),
                            name + "." + Sql.name(it.name())))
                .toList());
      } else if (!column.defaultKind().equals("EPHEMERAL")
          && !name.equals(Names.DELETED)
          && (stamp.options().history() || !name.equals(Names.VERSION))) {
        items.add(new Item(Column.of(name, column.sqlType()), Sql.name(name)));
      }
    }
    return items;
  }
}
