package io.millrace.load.column;

import io.millrace.runtime.sql.Sql;
import io.millrace.schemas.names.Names;
import io.millrace.schemas.types.Kind;
import io.millrace.schemas.types.Shape;
import java.time.ZoneId;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.UUID;

/** The ClickHouse type of each inferred shape, and how a column grows to hold another. */
public record TypeMapping(ZoneId zone) {
  private static final String INT32 = "Nullable(Int32)";
  private static final String INT64 = "Nullable(Int64)";

  public ColumnType typeOf(Shape shape) {
    if (shape instanceof Shape.ArrayOf array) {
      return new ColumnType.ArrayOf(typeOf(array.element()));
    }
    if (shape instanceof Shape.MapOf map) {
      return new ColumnType.MapOf(typeOf(map.value()));
    }
    return shape instanceof Shape.Scalar scalar
        ? typeOf(scalar.kind())
        : grow(new ColumnType.TupleOf(Map.of()), shape);
  }

  /** The type with the shape's new elements and wider numbers. All else stays as it is. */
  public ColumnType grow(ColumnType type, Shape shape) {
    if (type instanceof ColumnType.ArrayOf array && shape instanceof Shape.ArrayOf seen) {
      return new ColumnType.ArrayOf(grow(array.element(), seen.element()));
    }
    if (type instanceof ColumnType.MapOf map && shape instanceof Shape.MapOf seen) {
      return new ColumnType.MapOf(grow(map.value(), seen.value()));
    }
    if (type instanceof ColumnType.TupleOf tuple && shape instanceof Shape.Document seen) {
      Map<String, ColumnType.Element> elements = new LinkedHashMap<>(tuple.elements());
      seen.fields()
          .forEach(
              (field, inner) ->
                  elements.compute(
                      field,
                      (unused, old) ->
                          old == null
                              ? new ColumnType.Element(Names.tupleElement(field), typeOf(inner))
                              : new ColumnType.Element(old.name(), grow(old.type(), inner))));
      return new ColumnType.TupleOf(elements);
    }
    if (shape instanceof Shape.Scalar seen
        && (type.sql().equals(INT32) || type.sql().equals(INT64))) {
      return typeOf((type.sql().equals(INT32) ? Kind.INT32 : Kind.INT64).widen(seen.kind()));
    }
    return type;
  }

  /** An inferred type with its dates in this zone. */
  public ColumnType inZone(ColumnType type) {
    if (type instanceof ColumnType.ArrayOf array) {
      return new ColumnType.ArrayOf(inZone(array.element()));
    }
    if (type instanceof ColumnType.MapOf map) {
      return new ColumnType.MapOf(inZone(map.value()));
    }
    if (type instanceof ColumnType.TupleOf tuple) {
      Map<String, ColumnType.Element> elements = new LinkedHashMap<>(tuple.elements());
      elements.replaceAll((field, it) -> new ColumnType.Element(it.name(), inZone(it.type())));
      return new ColumnType.TupleOf(elements);
    }
    if (type.sql().startsWith("Nullable(DateTime64(3, ")) {
      return typeOf(Kind.DATE);
    }
    return type.sql().startsWith("Nullable(DateTime(") ? typeOf(Kind.TIMESTAMP) : type;
  }

  /** The elements of a type, at every depth, as {@link Shape#MAX_FIELDS} counts them. */
  public static int fieldCount(ColumnType type) {
    if (type instanceof ColumnType.TupleOf tuple) {
      return tuple.elements().values().stream().mapToInt(e -> 1 + fieldCount(e.type())).sum();
    }
    if (type instanceof ColumnType.ArrayOf array) {
      return fieldCount(array.element());
    }
    return type instanceof ColumnType.MapOf map ? fieldCount(map.value()) : 0;
  }

  public String dateType() {
    return "DateTime64(3, " + Sql.text(zone.getId()) + ")";
  }

  private ColumnType typeOf(Kind kind) {
    String plain =
        switch (kind) {
          case STRING, OBJECT_ID, UUID, REGEX, SYMBOL, CODE, EXTENDED_JSON, BINARY -> "String";
          case BOOLEAN -> "Bool";
          case INT32 -> "Int32";
          case INT64 -> "Int64";
          case DOUBLE -> "Float64";
          case DECIMAL, DECIMAL_ONCE_INTEGER ->
              "Decimal(" + Kind.DECIMAL_PRECISION + ", " + Kind.DECIMAL_SCALE + ")";
          case DATE -> dateType();
          case TIMESTAMP -> "DateTime(" + Sql.text(zone.getId()) + ")";
        };
    return ColumnType.parse("Nullable(" + plain + ")");
  }
}
