package io.millrace.load.table;

import io.millrace.load.column.ColumnType;
import io.millrace.load.column.TypeMapping;
import io.millrace.load.column.Widening;
import io.millrace.runtime.config.Route;
import io.millrace.runtime.sql.Sql;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.names.Names;
import io.millrace.schemas.types.Shape;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/**
 * Defines the table that a replay or a migration fills. It is the old table's own definition, so
 * the user's indexes, codecs, columns and settings stay, with the keys and types that it should
 * have now.
 */
record RebuildDefinition(Table old, TypeMapping types, boolean frozen) {
  /** With each inferred type at its narrowest, since filling the table widens what it has to. */
  List<Column> columns(Collection<Shape.Document> shapes) {
    Route.Options before = old.options();
    Route.Options now = old.destination().options();
    List<Column> kept = new ArrayList<>();
    for (Column column : old.columns()) {
      if (Objects.equals(before.columns().get(column.name()), now.columns().get(column.name()))) {
        ColumnType type =
            column.name().equals(Names.CHANGED_AT)
                ? ColumnType.parse(types.dateType())
                : shapesAt(column, shapes).isEmpty()
                    ? column.type()
                    : types.inZone(Widening.narrowest(followed(column, shapes)));
        // In an empty table a key's column can widen too.
        kept.add(
            new Column(column.name(), column.sqlType(), column.defaultKind(), frozen)
                .withType(type));
      }
    }
    ColumnPlan plan = new ColumnPlan(types, now);
    List<String> usersSql = new ArrayList<>(usersElements());
    old.ttl().ifPresent(usersSql::add);
    return plan.withFixedAtWidest(ordered(plan.grow(kept, shapes), now), usersSql);
  }

  /** The columns that need a type which no {@code ALTER} can give them. */
  List<String> outgrown(Collection<Shape.Document> shapes) {
    List<Column> unkeyed =
        old.columns().stream()
            .map(it -> new Column(it.name(), it.sqlType(), it.defaultKind(), frozen))
            .toList();
    Set<Column> ungrown = new HashSet<>(unkeyed);
    List<String> grown =
        new ColumnPlan(types, old.options())
            .grow(unkeyed, shapes).stream()
                .filter(it -> !ungrown.contains(it))
                .map(Column::name)
                .toList();
    return old.columns().stream()
        .filter(
            column ->
                !followed(column, shapes).equals(column.type())
                    || (column.inKey() && old.infers(column) && grown.contains(column.name())))
        .map(Column::name)
        .toList();
  }

  private ColumnType followed(Column column, Collection<Shape.Document> shapes) {
    return frozen ? column.type() : types.follow(column.type(), shapesAt(column, shapes));
  }

  /** None for a column whose type the user has chosen. */
  private List<Shape> shapesAt(Column column, Collection<Shape.Document> shapes) {
    FieldPath path = FieldPath.of(column.name(), old.options());
    return old.infers(column)
        ? shapes.stream().flatMap(it -> path.in(it).stream()).toList()
        : List.of();
  }

  /** Indexes, projections and constraints. */
  private List<String> usersElements() {
    return old.elements().stream()
        .filter(it -> !it.startsWith("`") && !it.matches("(?s)(INDEX|CONSTRAINT) millrace_.*"))
        .toList();
  }

  String statement(Ddl ddl, TableName storage, List<Column> columns, Stamp stamp) {
    Route.Options before = old.options();
    String definition = old.definition();
    List<String> written = old.elements();
    List<String> elements = new ArrayList<>();
    columns.forEach(column -> elements.add(column.sql() + modifiers(written, column.name())));
    elements.addAll(usersElements());

    int comment = Sql.find(definition, " COMMENT ");
    return ddl.createTable(
            storage,
            columns,
            elements,
            stamp,
            old.settings(),
            before.ttl() == null ? old.ttl().orElse(null) : null)
        + (comment < 0 ? "" : definition.substring(comment));
  }

  /** A retyped column keeps its place, and a frozen table gains only what its route declares. */
  private List<Column> ordered(List<Column> planned, Route.Options now) {
    List<String> places = old.columns().stream().map(Column::name).toList();
    int end = places.indexOf(Names.CHANGED_AT);
    return planned.stream()
        .filter(it -> !frozen || places.contains(it.name()) || now.columns().containsKey(it.name()))
        .sorted(
            Comparator.comparingDouble(
                it -> places.contains(it.name()) ? places.indexOf(it.name()) : end - 0.5))
        .toList();
  }

  /** What follows a column's type in the old definition: its default, comment, codec and TTL. */
  private String modifiers(List<String> written, String name) {
    for (Column column : old.columns()) {
      for (String element : column.name().equals(name) ? written : List.<String>of()) {
        if (element.startsWith(column.sql())) {
          return element.substring(column.sql().length());
        }
      }
    }
    return "";
  }
}
