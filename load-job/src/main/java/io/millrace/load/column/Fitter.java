package io.millrace.load.column;

import static java.util.Objects.requireNonNull;

import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.types.PlainText;
import java.time.ZoneOffset;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.bson.BsonArray;
import org.bson.BsonBinary;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/**
 * Fits any BSON value to any column type. This is the rule for misfits; the fast path only does the
 * same sooner.
 *
 * <p>A <em>cell</em> is a column's value: null, a scalar's bytes in ClickHouse's binary form, an
 * array of cells, or for a Tuple or Map a document of cells by field name. A Tuple's blank cells
 * are left out, so that a cell grows with its value and not with its type.
 */
public record Fitter(Dates dates, Origin origin) {
  /** The most that one value may grow to in a batch, as blanks in an array of wide Tuples do. */
  public static final long MAX_VALUE_BYTES = 64 << 20;

  private static final Dates ANY_DATES = Dates.wide(ZoneOffset.UTC);

  /** Who chose a column's type. */
  public enum Origin {
    /** Millrace did, so a value of another BSON type is a misfit even if the column can show it. */
    INFERRED,
    /** The route did, so converting to it is what the user wants. */
    DECLARED,
    /** The same, but in the user's table, where a clamped date would pass for the real one. */
    USERS_TABLE
  }

  /** A cell, and the part of the value that it does not hold exactly. */
  public record Fitted(BsonValue cell, @Nullable BsonValue misfit) {}

  public Fitted fit(ColumnType type, BsonValue value) {
    return blankBytes(type, value) > MAX_VALUE_BYTES
        ? new Fitted(blank(type), value)
        : fitPart(type, value);
  }

  /** The value of an id column: the key's text for a column of text, or else the id itself. */
  public static BsonValue idFor(ColumnType type, DocumentKey key) {
    boolean text = type instanceof ColumnType.Scalar scalar && scalar.isText();
    return text ? new BsonString(key.id()) : key.toId();
  }

  /** The cell of a missing value. */
  public static BsonValue blank(ColumnType type) {
    if (type instanceof ColumnType.Scalar scalar) {
      return scalar.nullable() ? BsonNull.VALUE : new BsonBinary(Scalars.zero(scalar));
    }
    return type instanceof ColumnType.ArrayOf ? new BsonArray() : new BsonDocument();
  }

  /** The items of the nearest array. A value with too few levels of arrays is its only item. */
  static List<BsonValue> itemsOf(ColumnType.ArrayOf type, BsonValue value) {
    if (!isShallower(type, value)) {
      return value.asArray().getValues();
    }
    return hasNearest(type.element(), value) ? List.of(value) : List.of();
  }

  /** Whether a type shows anything for a value but its blank. */
  static boolean hasNearest(ColumnType type, BsonValue value) {
    if (value.isNull()) {
      return false;
    }
    if (type instanceof ColumnType.Scalar scalar) {
      return encode(scalar, value, ANY_DATES) != null;
    }
    return type instanceof ColumnType.ArrayOf array
        ? value.isArray() || hasNearest(array.element(), value)
        : value.isDocument();
  }

  /** An empty array may have any number of levels. */
  private static boolean isShallower(ColumnType type, BsonValue value) {
    if (!(type instanceof ColumnType.ArrayOf array)) {
      return false;
    }
    return !value.isArray()
        || (array.element() instanceof ColumnType.ArrayOf
            && !value.asArray().stream().allMatch(BsonValue::isNull)
            && value.asArray().stream()
                .allMatch(it -> it.isNull() || isShallower(array.element(), it)));
  }

  /** Text shows any value but binary that is too long for it. */
  private static @Nullable Encoded encode(ColumnType.Scalar type, BsonValue value, Dates dates) {
    Encoded encoded = Scalars.encode(type, value, dates);
    if (encoded != null || !type.isText() || value.isBinary()) {
      return encoded;
    }
    Encoded text = Scalars.encode(type, new BsonString(PlainText.of(value)), dates);
    return text == null ? null : new Encoded(text.bytes(), Encoded.Fidelity.CONVERTED);
  }

  /** The bytes that the items of a value's arrays and maps would take if they were all blank. */
  public static long blankBytes(ColumnType type, BsonValue value) {
    long bytes = 0;
    if (type instanceof ColumnType.TupleOf tuple && value.isDocument()) {
      for (Map.Entry<String, BsonValue> field : value.asDocument().entrySet()) {
        ColumnType.Element element = tuple.elements().get(field.getKey());
        bytes += element == null ? 0 : blankBytes(element.type(), field.getValue());
      }
    } else if (type instanceof ColumnType.ArrayOf array) {
      bytes = blankBytes(array.element(), itemsOf(array, value));
    } else if (type instanceof ColumnType.MapOf map && value.isDocument()) {
      bytes = blankBytes(map.value(), value.asDocument().values());
    }
    return bytes;
  }

  private static long blankBytes(ColumnType type, Collection<BsonValue> items) {
    return (long) items.size() * type.blankBytes()
        + items.stream().mapToLong(item -> blankBytes(type, item)).sum();
  }

  private Fitted fitPart(ColumnType type, BsonValue value) {
    if (value.isNull()) {
      return new Fitted(blank(type), null);
    }
    if (type instanceof ColumnType.Scalar scalar) {
      return scalar(scalar, value);
    }
    if (type instanceof ColumnType.ArrayOf array) {
      return array(array, value);
    }
    if (type instanceof ColumnType.TupleOf tuple && value.isDocument()) {
      Fitted fitted =
          fields(
              value.asDocument(),
              field ->
                  Optional.ofNullable(tuple.elements().get(field)).map(ColumnType.Element::type));
      fitted
          .cell()
          .asDocument()
          .entrySet()
          .removeIf(
              cell ->
                  cell.getValue()
                      .equals(blank(requireNonNull(tuple.elements().get(cell.getKey())).type())));
      boolean showsZero =
          origin == Origin.INFERRED
              && !type.showsMissing()
              && tuple.elements().entrySet().stream()
                  .anyMatch(
                      it ->
                          !it.getValue().type().showsMissing()
                              && value.asDocument().get(it.getKey(), BsonNull.VALUE).isNull());
      return showsZero ? new Fitted(fitted.cell(), value) : fitted;
    }
    if (type instanceof ColumnType.MapOf map && value.isDocument()) {
      return fields(value.asDocument(), key -> Optional.of(map.value()));
    }
    return new Fitted(blank(type), value);
  }

  private Fitted scalar(ColumnType.Scalar type, BsonValue value) {
    Encoded encoded = encode(type, value, dates);
    if (encoded == null) {
      return new Fitted(blank(type), value);
    }
    BsonValue cell = new BsonBinary(encoded.bytes());
    return switch (encoded.fidelity()) {
      case EXACT -> new Fitted(cell, null);
      case CONVERTED -> new Fitted(cell, origin == Origin.INFERRED ? value : null);
      case ROUNDED -> new Fitted(cell, value);
      case CLAMPED -> new Fitted(origin == Origin.USERS_TABLE ? blank(type) : cell, value);
    };
  }

  private Fitted array(ColumnType.ArrayOf type, BsonValue value) {
    ColumnType element = type.element();
    BsonArray cells = new BsonArray();
    boolean holdsNull =
        element.showsMissing()
            || (origin != Origin.INFERRED && element instanceof ColumnType.TupleOf);
    boolean fits = !isShallower(type, value);
    for (BsonValue item : itemsOf(type, value)) {
      Fitted fitted = fitPart(element, item);
      cells.add(fitted.cell());
      fits &= fitted.misfit() == null && (holdsNull || !item.isNull());
    }
    return new Fitted(cells, fits ? null : value);
  }

  private Fitted fields(BsonDocument value, Function<String, Optional<ColumnType>> types) {
    BsonDocument cells = new BsonDocument();
    BsonDocument misfits = new BsonDocument();
    value.forEach(
        (field, inner) -> {
          Optional<Fitted> fitted = types.apply(field).map(type -> fitPart(type, inner));
          fitted.ifPresent(found -> cells.put(field, found.cell()));
          BsonValue misfit = fitted.isPresent() ? fitted.get().misfit() : inner;
          if (misfit != null && !misfit.isNull()) {
            misfits.put(field, misfit);
          }
        });
    return new Fitted(cells, misfits.isEmpty() ? null : misfits);
  }
}
