package io.millrace.load.column;

import io.millrace.runtime.sql.Sql;
import io.millrace.schemas.names.Names;
import io.millrace.schemas.types.Kind;
import io.millrace.schemas.types.Shape;
import java.time.ZoneId;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The ClickHouse type of each inferred shape, and how a column follows its shapes. */
public record TypeMapping(ZoneId zone) {
  /** The plain types that are inferred, or were in format 1. Any other is the user's choice. */
  private static final Pattern INFERRED =
      Pattern.compile(
          "String|Bool|Int32|Int64|Float64|Decimal\\((38, 18|76, 1[268])\\)|DateTime(\\(|64\\(3, )'.*'\\)");

  /** The narrowest type: see {@link Widening}. */
  public ColumnType typeOf(Shape shape) {
    return typeOf(shape, false);
  }

  /** The type with the shape's new elements and wider numbers. All else stays as it is. */
  public ColumnType grow(ColumnType type, Shape shape) {
    return grow(type, shape, false);
  }

  /**
   * The type with each part that none of the shapes has any longer replaced by that of the first.
   * Only a table that is filled again can have it.
   */
  public ColumnType follow(ColumnType type, List<Shape> shapes) {
    List<Shape> alike = shapes.stream().filter(shape -> isOfItsKind(type, shape)).toList();
    if (alike.isEmpty()) {
      return isInferred(type) && !shapes.isEmpty() ? typeOf(shapes.get(0)) : type;
    }
    return type.mapParts(
        (field, part) -> follow(part, alike.stream().flatMap(it -> partOf(it, field)).toList()));
  }

  /** An inferred type with its dates in this zone. */
  public ColumnType inZone(ColumnType type) {
    if (type instanceof ColumnType.Scalar scalar
        && isInferred(scalar)
        && scalar.plain().startsWith("DateTime")) {
      return scalar.retyped(
          plainOf(scalar.family() == ColumnType.Family.DATE_TIME ? Kind.TIMESTAMP : Kind.DATE));
    }
    return type.mapParts((field, part) -> inZone(part));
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

  /** Whether Millrace could have chosen the type, with all its parts. */
  public static boolean isInferred(ColumnType type) {
    if (type instanceof ColumnType.TupleOf tuple) {
      return tuple.elements().values().stream().allMatch(it -> isInferred(it.type()));
    }
    if (type instanceof ColumnType.ArrayOf array) {
      return isInferred(array.element());
    }
    if (type instanceof ColumnType.MapOf map) {
      return isInferred(map.value());
    }
    return type instanceof ColumnType.Scalar scalar
        && (type.sql().equals(type.wire())
            || (scalar.isText() && scalar.equals(scalar.withDictionary())))
        && INFERRED.matcher(scalar.plain()).matches();
  }

  private ColumnType typeOf(Shape shape, boolean inArray) {
    if (shape instanceof Shape.ArrayOf array) {
      return new ColumnType.ArrayOf(typeOf(array.element(), true));
    }
    if (shape instanceof Shape.MapOf map) {
      return new ColumnType.MapOf(typeOf(map.value(), false));
    }
    return shape instanceof Shape.Scalar scalar
        ? ((ColumnType.Scalar) ColumnType.parse(plainOf(scalar.kind()))).withNulls(!inArray)
        : grow(new ColumnType.TupleOf(Map.of()), shape, inArray);
  }

  /** Rows that are stored lack a new element, so only in a new array can it do without NULL. */
  private ColumnType grow(ColumnType type, Shape shape, boolean inNewArray) {
    if (!isOfItsKind(type, shape)) {
      return type;
    }
    if (type instanceof ColumnType.Scalar scalar && shape instanceof Shape.Scalar seen) {
      return isInteger(scalar)
          ? scalar.retyped(
              plainOf(
                  (scalar.width() == Integer.BYTES ? Kind.INT32 : Kind.INT64).widen(seen.kind())))
          : type;
    }
    ColumnType grown =
        type.mapParts(
            (field, part) ->
                partOf(shape, field).findFirst().map(it -> grow(part, it)).orElse(part));
    if (!(grown instanceof ColumnType.TupleOf tuple && shape instanceof Shape.Document seen)) {
      return grown;
    }
    Map<String, ColumnType.Element> elements = new LinkedHashMap<>(tuple.elements());
    seen.fields()
        .forEach(
            (field, inner) ->
                elements.computeIfAbsent(
                    field,
                    unused ->
                        new ColumnType.Element(
                            Names.tupleElement(field), typeOf(inner, inNewArray))));
    return new ColumnType.TupleOf(elements);
  }

  /** Whether the type, but for its parts, holds the shape's values or can grow to. */
  private static boolean isOfItsKind(ColumnType type, Shape shape) {
    if (type instanceof ColumnType.Scalar scalar && shape instanceof Shape.Scalar seen) {
      return Transcoder.copies(seen.kind(), scalar)
          || (isInteger(scalar) && seen.kind().isNumber());
    }
    return (type instanceof ColumnType.ArrayOf && shape instanceof Shape.ArrayOf)
        || (type instanceof ColumnType.MapOf && shape instanceof Shape.MapOf)
        || (type instanceof ColumnType.TupleOf && shape instanceof Shape.Document);
  }

  private static boolean isInteger(ColumnType.Scalar type) {
    return isInferred(type) && type.family() == ColumnType.Family.SIGNED;
  }

  private static Stream<Shape> partOf(Shape shape, @Nullable String field) {
    if (shape instanceof Shape.Document document) {
      return Stream.ofNullable(document.fields().get(field));
    }
    return Stream.of(
        shape instanceof Shape.ArrayOf array ? array.element() : ((Shape.MapOf) shape).value());
  }

  private String plainOf(Kind kind) {
    return switch (kind) {
      case STRING, OBJECT_ID, UUID, REGEX, SYMBOL, CODE, EXTENDED_JSON, BINARY -> "String";
      case BOOLEAN -> "Bool";
      case INT32 -> "Int32";
      case INT64 -> "Int64";
      case DOUBLE -> "Float64";
      case DECIMAL -> Widening.decimal(0);
      case DATE -> dateType();
      case TIMESTAMP -> "DateTime(" + Sql.text(zone.getId()) + ")";
    };
  }
}
