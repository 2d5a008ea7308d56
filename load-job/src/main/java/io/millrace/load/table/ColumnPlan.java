package io.millrace.load.table;

import io.millrace.load.column.ColumnType;
import io.millrace.load.column.TypeMapping;
import io.millrace.load.column.Widening;
import io.millrace.runtime.config.Route;
import io.millrace.runtime.sql.Sql;
import io.millrace.schemas.binary.BsonCursor;
import io.millrace.schemas.names.Names;
import io.millrace.schemas.types.Kind;
import io.millrace.schemas.types.Shape;
import io.millrace.schemas.types.ShapeInference;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.bson.BsonDocument;
import org.bson.BsonValue;

/** Decides which columns a table needs for its collections' shapes. */
public record ColumnPlan(TypeMapping types, Route.Options options) {
  /** The columns of a table that has seen no document. */
  public List<Column> first() {
    List<Column> columns = new ArrayList<>();
    columns.add(Column.of(Names.ID, "String"));
    columns.add(Column.of(Names.ID_TYPE, "LowCardinality(String)"));
    columns.add(Column.of(Names.SOURCE, "LowCardinality(String)"));
    columns.add(Column.of(Names.CHANGED_AT, types.dateType()));
    columns.add(Column.of(Names.EXTRA, "String"));
    columns.add(
        options.history()
            ? Column.of(Names.OP, "LowCardinality(String)")
            : Column.of(Names.DELETED, "UInt8"));
    columns.add(Column.of(Names.VERSION, "UInt64"));
    return List.copyOf(columns);
  }

  /**
   * The columns, with those that the shapes add or widen. None is dropped or narrowed, and one that
   * is in a key or has a declared type stays as it is.
   */
  public List<Column> grow(List<Column> columns, Collection<Shape.Document> shapes) {
    Growth growth = new Growth(columns);
    for (Shape.Document shape : shapes) {
      shape
          .fields()
          .keySet()
          .forEach(
              field ->
                  growth.grow(
                      field.equals(Names.ID) ? IdColumn.FIELDS : Names.column(field), shape));
      options.columns().keySet().forEach(column -> growth.grow(column, shape));
    }
    options.columns().keySet().forEach(column -> growth.grow(column, Shape.Document.EMPTY));
    List<Column> grown = new ArrayList<>(growth.byName.values());
    List<Column> added = List.copyOf(grown.subList(columns.size(), grown.size()));
    grown.removeAll(added);
    int changedAt = grown.stream().map(Column::name).toList().indexOf(Names.CHANGED_AT);
    grown.addAll(changedAt < 0 ? grown.size() : changedAt, added);
    return List.copyOf(grown);
  }

  /** The columns, with whatever one document's values add or widen. Its id is among them. */
  public List<Column> toHold(List<Column> columns, BsonDocument document) {
    List<Column> grown =
        document.isDocument(Names.ID)
            ? grow(columns, List.of(shapeOfId(document.getDocument(Names.ID))))
            : columns;
    return grown.stream()
        .map(
            column -> {
              boolean free =
                  !column.inKey()
                      && column.isInsertable()
                      && !options.declaresTypeOf(column.name());
              return free
                  ? column.withType(
                      Widening.toHold(
                          column.type(), FieldPath.of(column.name(), options).in(document)))
                  : column;
            })
        .toList();
  }

  /** The shape of a document that has only this compound id. Events have it only as their key. */
  public static Shape.Document shapeOfId(BsonValue id) {
    ShapeInference inference = new ShapeInference();
    inference.add(BsonCursor.encode(id.asDocument()));
    Shape.Document fields = inference.grow(Shape.Document.EMPTY);
    return fields.fields().isEmpty() ? fields : new Shape.Document(Map.of(Names.ID, fields));
  }

  /** For a new table. ClickHouse will not widen a column that a key, or this other SQL, reads. */
  List<Column> withFixedAtWidest(List<Column> columns, Collection<String> otherSql) {
    Set<String> read = new HashSet<>();
    Stream.of(
            options.orderBy().stream(),
            Stream.ofNullable(options.partitionBy()),
            Stream.ofNullable(options.ttl()),
            otherSql.stream())
        .flatMap(some -> some)
        .forEach(
            sql -> {
              read.add(sql);
              read.addAll(Sql.columnsIn(sql));
            });
    return columns.stream()
        .map(
            column -> {
              boolean inferred =
                  column.isInsertable()
                      && Role.ofName(column.name()) == Role.FIELD
                      && !options.declaresTypeOf(column.name())
                      && column.type().showsMissing();
              return inferred && read.contains(column.name())
                  ? column.withType(Widening.widest(column.type()))
                  : column;
            })
        .toList();
  }

  private final class Growth {
    private final Map<String, Column> byName = new LinkedHashMap<>();

    /** Each collection keeps to the limit, but many together might not. */
    private int fieldsLeft = Shape.MAX_FIELDS;

    Growth(List<Column> columns) {
      for (Column column : columns) {
        byName.put(column.name(), column);
        if (!Names.OURS.contains(column.name()) && !options.columns().containsKey(column.name())) {
          fieldsLeft -= 1 + TypeMapping.fieldCount(column.type());
        }
      }
    }

    void grow(String name, Shape.Document document) {
      Column old = byName.get(name);
      Route.Column declared = options.columns().get(name);
      if (declared != null && declared.type() != null) {
        byName.putIfAbsent(name, Column.of(name, declared.type()));
        return;
      }
      FieldPath path = FieldPath.of(name, options);
      Shape shape =
          path.isId() && !name.equals(IdColumn.FIELDS)
              ? new Shape.Scalar(Kind.STRING)
              : path.in(document).orElse(null);
      if (shape == null || (old != null && (old.inKey() || !old.isInsertable()))) {
        return;
      }
      ColumnType before = old == null ? null : old.type();
      ColumnType type = before == null ? types.typeOf(shape) : types.grow(before, shape);
      int added =
          TypeMapping.fieldCount(type) - (before == null ? -1 : TypeMapping.fieldCount(before));
      if (!type.equals(before) && (declared != null || added <= Math.max(0, fieldsLeft))) {
        fieldsLeft -= declared == null ? added : 0;
        byName.put(name, new Column(name, type.sql(), old == null ? "" : old.defaultKind(), false));
      }
    }
  }
}
