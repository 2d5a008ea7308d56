package io.millrace.load.column;

import static java.util.stream.Collectors.joining;

import io.millrace.runtime.sql.Sql;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A ClickHouse type, as far as load needs to understand it. */
public sealed interface ColumnType {
  /** The type as DDL has it. */
  String sql();

  /** The type that values are sent and read as, which the server converts without loss. */
  String wire();

  /** The bytes that a missing value takes in a batch. */
  int blankBytes();

  /** Whether a missing value reads as NULL or as empty, and so nowhere as zero. */
  default boolean showsMissing() {
    if (this instanceof TupleOf tuple) {
      return tuple.elements().values().stream().allMatch(it -> it.type().showsMissing());
    }
    return !(this instanceof Scalar scalar) || scalar.nullable();
  }

  /** The same type with each of its own parts changed, given a Tuple's field or else null. */
  default ColumnType mapParts(BiFunction<@Nullable String, ColumnType, ColumnType> change) {
    if (this instanceof ArrayOf array) {
      return new ArrayOf(change.apply(null, array.element()));
    }
    if (this instanceof MapOf map) {
      return new MapOf(change.apply(null, map.value()));
    }
    if (!(this instanceof TupleOf tuple)) {
      return this;
    }
    Map<String, Element> elements = new LinkedHashMap<>(tuple.elements());
    elements.replaceAll((field, it) -> new Element(it.name(), change.apply(field, it.type())));
    return new TupleOf(elements);
  }

  /** Parses a type as the server prints it. */
  static ColumnType parse(String sql) {
    return TypeParser.parse(sql.strip());
  }

  /** The sorts of type that have no parts. */
  enum Family {
    STRING,
    FIXED_STRING,
    BOOL,
    SIGNED,
    UNSIGNED,
    FLOAT,
    DECIMAL,
    DATE,
    DATE_TIME,
    DATE_TIME64,
    UUID,
    ENUM,
    IP
  }

  /**
   * A type with no parts.
   *
   * @param plain the type without Nullable and LowCardinality
   * @param width the bytes of a value; 0 for a String
   * @param precision of a decimal
   * @param scale the digits after the point of a decimal, or of a time's seconds
   * @param members of an Enum, lowest first
   */
  record Scalar(
      String sql,
      String plain,
      boolean nullable,
      Family family,
      int width,
      int precision,
      int scale,
      Map<String, Integer> members)
      implements ColumnType {
    @Override
    public String wire() {
      return nullable ? "Nullable(" + plain + ")" : plain;
    }

    @Override
    public int blankBytes() {
      return Math.max(1, width) + (nullable ? 1 : 0);
    }

    /** The same type under another wrapper. */
    public Scalar wrapped(String newSql, boolean newNullable) {
      return new Scalar(newSql, plain, newNullable, family, width, precision, scale, members);
    }

    /** Another plain type, which is Nullable if this one is. */
    Scalar retyped(String newPlain) {
      return (Scalar) parse(nullable ? "Nullable(" + newPlain + ")" : newPlain);
    }

    Scalar withNulls(boolean wanted) {
      String bare = wanted ? "Nullable(" + plain + ")" : plain;
      return wrapped(
          sql.equals(withDictionary().sql) ? "LowCardinality(" + bare + ")" : bare, wanted);
    }

    /** The same values, each stored as its number in a dictionary. */
    public Scalar withDictionary() {
      return wrapped("LowCardinality(" + wire() + ")", nullable);
    }

    public boolean isText() {
      return family == Family.STRING || family == Family.FIXED_STRING;
    }

    public boolean is(Family other, int otherWidth) {
      return family == other && width == otherWidth;
    }
  }

  /** An array. */
  record ArrayOf(ColumnType element) implements ColumnType {
    @Override
    public String sql() {
      return "Array(" + element.sql() + ")";
    }

    @Override
    public String wire() {
      return "Array(" + element.wire() + ")";
    }

    @Override
    public int blankBytes() {
      return Long.BYTES;
    }
  }

  /** A Map with text keys. */
  record MapOf(ColumnType value) implements ColumnType {
    @Override
    public String sql() {
      return "Map(String, " + value.sql() + ")";
    }

    @Override
    public String wire() {
      return "Map(String, " + value.wire() + ")";
    }

    @Override
    public int blankBytes() {
      return Long.BYTES;
    }
  }

  /** A named Tuple. Its elements are in order, by the name of the field that each holds. */
  record TupleOf(Map<String, Element> elements) implements ColumnType {
    @Override
    public String sql() {
      return print(ColumnType::sql);
    }

    @Override
    public String wire() {
      return print(ColumnType::wire);
    }

    @Override
    public int blankBytes() {
      return elements.values().stream().mapToInt(element -> element.type().blankBytes()).sum();
    }

    private String print(Function<ColumnType, String> type) {
      return elements.values().stream()
          .map(element -> Sql.name(element.name()) + " " + type.apply(element.type()))
          .collect(joining(", ", "Tuple(", ")"));
    }
  }

  /** One element of a Tuple. */
  record Element(String name, ColumnType type) {}

  /** A type that load cannot write, such as JSON or an aggregate's state, or that holds one. */
  record Opaque(String sql) implements ColumnType {
    @Override
    public String wire() {
      return sql;
    }

    @Override
    public int blankBytes() {
      return 0;
    }
  }
}
