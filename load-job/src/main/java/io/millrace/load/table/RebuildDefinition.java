package io.millrace.load.table;

import io.millrace.load.column.ColumnType;
import io.millrace.load.column.TypeMapping;
import io.millrace.runtime.config.Route;
import io.millrace.runtime.sql.Sql;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.names.Names;
import io.millrace.schemas.types.Shape;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;

/**
 * Defines the table that a replay fills. It is the old table's own definition, so the user's
 * indexes, codecs, columns and settings stay, with the keys and columns that the file now asks for.
 */
record RebuildDefinition(Table old, TypeMapping types, boolean frozen) {
  List<Column> columns(Collection<Shape.Document> shapes) {
    Route.Options before = old.options();
    Route.Options now = old.destination().options();
    List<Column> kept = new ArrayList<>();
    for (Column column : old.columns()) {
      if (Objects.equals(before.columns().get(column.name()), now.columns().get(column.name()))) {
        // In an empty table a key's column can widen too.
        kept.add(new Column(column.name(), inZone(column, shapes), column.defaultKind(), frozen));
      }
    }
    return ordered(new ColumnPlan(types, now).grow(kept, shapes), now);
  }

  /** A column's type, with the file's present zone in the dates that Millrace typed. */
  private String inZone(Column column, Collection<Shape.Document> shapes) {
    if (column.name().equals(Names.CHANGED_AT)) {
      return types.dateType();
    }
    Route.Column declared = old.options().columns().get(column.name());
    FieldPath path = FieldPath.of(column.name(), old.options());
    boolean inferred =
        (declared == null || declared.type() == null)
            && shapes.stream().anyMatch(shape -> path.in(shape).isPresent());
    ColumnType moved = inferred ? types.inZone(column.type()) : column.type();
    return moved.equals(column.type()) ? column.sqlType() : moved.sql();
  }

  String statement(Ddl ddl, TableName storage, List<Column> columns, Stamp stamp) {
    Route.Options before = old.options();
    String definition = old.definition();
    List<String> written = Sql.arguments(definition.substring(Sql.find(definition, "(")));
    List<String> elements = new ArrayList<>();
    columns.forEach(column -> elements.add(column.sql() + modifiers(written, column.name())));
    written.stream()
        .filter(
            element ->
                !element.startsWith("`") && !element.matches("(?s)(INDEX|CONSTRAINT) millrace_.*"))
        .forEach(elements::add);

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
