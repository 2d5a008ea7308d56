package io.millrace.load.table;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.millrace.load.column.ColumnType;
import io.millrace.load.route.Destination;
import io.millrace.runtime.sql.Sql;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.names.Names;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The view under a routed name.
 *
 * @param columns as the server has recorded them. It casts to those types, so the view is replaced
 *     with each change.
 * @param idAsBytes which those do not tell
 * @param vector whether it uses the {@link DeletionVector}, and not {@code FINAL}
 */
public record View(List<Column> columns, boolean idAsBytes, boolean vector) {
  public static final View NONE = new View(List.of(), false, false);

  /** Each makes every query a little slower to plan. */
  private static final int MAX_LEAVES = 100;

  private static final String LEAF = "MATERIALIZED";
  private static final String WHILE_RETYPED =
      "if(toTypeName(%1$s) = toTypeName(%2$s), CAST(%1$s, %3$s), %2$s)";

  /** One column, and the expression that gives it. */
  private record Item(Column column, String expression) {
    String sql() {
      String name = Sql.name(column.name());
      return expression.equals(name) || expression.equals(column.name())
          ? name
          : expression + " AS " + name;
    }

    boolean isLeaf() {
      return column.defaultKind().equals(LEAF);
    }

    String declaration() {
      return column.sql()
          + (isLeaf()
              ? " %s defaultValueOfTypeName(%s)".formatted(LEAF, Sql.text(column.sqlType()))
              : "");
    }
  }

  static View of(List<Column> columns, String query) {
    return new View(
        columns, query.contains(IdColumn.DECODE + "("), DeletionVector.isFilter(afterTable(query)));
  }

  /** Whether this is the view that a table of these columns should have. */
  boolean shows(List<Column> table, Stamp stamp) {
    List<Item> items = withLeaves(items(table, stamp));
    return vector == usesVector(table, stamp)
        && idAsBytes == (idColumn(stamp) == IdColumn.BYTES)
        && items.size() == columns.size()
        && IntStream.range(0, items.size())
            .allMatch(
                i ->
                    items.get(i).column.name().equals(columns.get(i).name())
                        && items.get(i).column.type().equals(columns.get(i).type()));
  }

  /**
   * What follows the name of a table's view in its definition.
   *
   * @param retyped columns that are about to get another type, which then read as missing until the
   *     view is replaced. A cast could fail.
   */
  static String definition(
      Destination destination, List<Column> table, Stamp stamp, Set<String> retyped) {
    List<Item> items =
        retyped.isEmpty()
            ? withLeaves(items(table, stamp))
            : items(table, stamp).stream()
                .map(item -> retyped.contains(item.column.name()) ? whileRetyped(item) : item)
                .toList();
    boolean hasLeaves = items.stream().anyMatch(Item::isLeaf);
    return "%sAS\nSELECT %s\n%s"
        .formatted(
            hasLeaves
                ? items.stream().map(Item::declaration).collect(joining(", ", "(", ") "))
                : "",
            items.stream().map(Item::sql).collect(joining(", ")),
            usesVector(table, stamp)
                ? new DeletionVector(destination.storage()).liveRows()
                : "FROM "
                    + Sql.name(destination.storage())
                    + " FINAL"
                    + (stamp.options().history() ? "" : " WHERE _deleted = 0"));
  }

  private static boolean usesVector(List<Column> table, Stamp stamp) {
    return stamp.vector() && !DeletionVector.isShadowed(table);
  }

  private static Item whileRetyped(Item item) {
    String type = Sql.text(item.column.sqlType());
    return new Item(
        item.column,
        WHILE_RETYPED.formatted(item.expression, "defaultValueOfTypeName(" + type + ")", type));
  }

  /**
   * ClickHouse reads a whole Tuple for one of its elements, unless the view has a column of that
   * very name. Declaring those as {@code MATERIALIZED} keeps them out of {@code SELECT *}.
   */
  private static List<Item> withLeaves(List<Item> items) {
    Set<String> taken = items.stream().map(it -> it.column.name()).collect(toSet());
    Stream<Item> leaves =
        items.stream()
            .filter(it -> Role.ofName(it.column.name().split("\\.", 2)[0]) == Role.FIELD)
            .flatMap(it -> leaves(it.column.name(), Sql.name(it.column.name()), it.column.type()))
            .filter(it -> !taken.contains(it.column.name()))
            .limit(MAX_LEAVES);
    return Stream.concat(items.stream(), leaves).toList();
  }

  private static Stream<Item> leaves(String name, String path, ColumnType type) {
    if (!(type instanceof ColumnType.TupleOf tuple)) {
      return Stream.of(new Item(new Column(name, type.sql(), LEAF, false), path));
    }
    return tuple.elements().values().stream()
        .flatMap(it -> leaves(name + "." + it.name(), path + "." + Sql.name(it.name()), it.type()));
  }

  /** Whether a view's query, as the server prints it, is one that {@link #definition} writes. */
  static boolean isOurs(String query, Destination destination) {
    int from = Sql.find(query, " FROM ");
    if (!query.startsWith("SELECT ") || from < 0) {
      return false;
    }
    List<String> selected = Sql.split(query.substring("SELECT ".length(), from));
    String rest = afterTable(query);
    String source = query.substring(from + " FROM ".length(), query.length() - rest.length());
    String database = Sql.head(source);
    String table = source.substring(database.length()).replaceFirst("^\\.", "");
    return new TableName(Sql.unquote(database), Sql.unquote(table)).equals(destination.storage())
        && (List.of(" FINAL", " FINAL WHERE _deleted = 0").contains(rest)
            || DeletionVector.isFilter(rest))
        && selected.stream()
            .allMatch(
                it ->
                    Sql.head(it).equals(it)
                        || isLeaf(it)
                        || it.contains(IdColumn.KEY)
                        || it.startsWith(IdColumn.DECODE + "(JSONExtractString(_id,")
                        || it.startsWith("if(toTypeName("))
        && selected.containsAll(List.of(Names.ID_TYPE, Names.SOURCE, Names.EXTRA));
  }

  private static String afterTable(String query) {
    String source = query.substring(Sql.find(query, " FROM ") + " FROM ".length());
    return source.substring(Sql.find(source, Pattern.compile(" ")));
  }

  private static boolean isLeaf(String selected) {
    int as = Sql.find(selected, " AS ");
    return as > 0
        && Sql.plain(selected.substring(0, as))
            .equals(Sql.plain(selected.substring(as + " AS ".length())));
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
