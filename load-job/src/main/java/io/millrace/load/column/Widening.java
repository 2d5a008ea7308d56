package io.millrace.load.column;

import io.millrace.schemas.types.Kind;
import io.millrace.schemas.types.Values;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Collection;
import java.util.List;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonValue;

/**
 * What an inferred type takes from the values, since a shape does not say it. A type starts at its
 * narrowest, which SQL is best with, and widens without loss before the first value that needs
 * that:
 *
 * <ul>
 *   <li>What is inside an array is not Nullable until it has been null or missing, since most array
 *       functions refuse that.
 *   <li>A decimal has few places. A product has those of all its factors, and wraps silently when
 *       they leave too few of the 76 digits.
 * </ul>
 */
public final class Widening {
  static final int DECIMAL_PRECISION = 76;
  private static final List<Integer> SCALES = List.of(12, 16, Kind.DECIMAL_SCALE);

  private Widening() {}

  /** The type, as wide as it has to be for a value. */
  public static ColumnType toHold(ColumnType type, BsonValue value) {
    return toHold(type, value, false);
  }

  public static ColumnType narrowest(ColumnType type) {
    return atEnd(type, false, false);
  }

  /** For a column that ClickHouse will not let change. */
  public static ColumnType widest(ColumnType type) {
    return atEnd(type, true, false);
  }

  /**
   * Whether a stored decimal is what a column with fewer places made of a value, before it was
   * widened to this type. Both numbers are in units of the type's last place.
   */
  public static boolean wasRoundedWhenNarrower(
      ColumnType.Scalar type, BigInteger nearest, BigInteger stored) {
    return TypeMapping.isInferred(type)
        && SCALES.stream()
            .filter(places -> places < type.scale())
            .map(places -> BigInteger.TEN.pow(type.scale() - places))
            .anyMatch(
                unit ->
                    stored.mod(unit).signum() == 0
                        && stored.subtract(nearest).abs().shiftLeft(1).compareTo(unit) <= 0);
  }

  static String decimal(int places) {
    return "Decimal(%d, %d)"
        .formatted(
            DECIMAL_PRECISION,
            SCALES.stream().filter(it -> it >= places).findFirst().orElseThrow());
  }

  private static ColumnType atEnd(ColumnType type, boolean widest, boolean inArray) {
    if (type instanceof ColumnType.Scalar scalar && TypeMapping.isInferred(scalar)) {
      ColumnType.Scalar nulls = scalar.withNulls(widest || !inArray);
      return scalar.family() == ColumnType.Family.DECIMAL
          ? nulls.retyped(decimal(widest ? Kind.DECIMAL_SCALE : 0))
          : nulls;
    }
    boolean inside =
        type instanceof ColumnType.ArrayOf || (inArray && type instanceof ColumnType.TupleOf);
    return type.mapParts((field, part) -> atEnd(part, widest, inside));
  }

  private static ColumnType toHold(ColumnType type, BsonValue value, boolean inArray) {
    if (type instanceof ColumnType.Scalar scalar) {
      return toHold(scalar, value, inArray);
    }
    if (type instanceof ColumnType.ArrayOf array) {
      return new ColumnType.ArrayOf(toHoldAll(array.element(), Fitter.itemsOf(array, value), true));
    }
    BsonDocument fields = value.isDocument() ? value.asDocument() : new BsonDocument();
    return type.mapParts(
        (field, part) ->
            field == null
                ? toHoldAll(part, fields.values(), false)
                : toHold(part, fields.get(field, BsonNull.VALUE), inArray));
  }

  private static ColumnType toHoldAll(
      ColumnType type, Collection<BsonValue> values, boolean inArray) {
    ColumnType wide = type;
    for (BsonValue value : values) {
      wide = toHold(wide, value, inArray);
    }
    return wide;
  }

  private static ColumnType toHold(ColumnType.Scalar type, BsonValue value, boolean inArray) {
    if (inArray && !type.nullable() && !Fitter.hasNearest(type, value)) {
      return TypeMapping.isInferred(type) ? type.withNulls(true) : type;
    }
    BigDecimal number =
        value.isDecimal128() && type.precision() == DECIMAL_PRECISION
            ? Values.decimal(value)
            : null;
    int places = number == null ? 0 : number.stripTrailingZeros().scale();
    // One with more places than an event keeps is rounded in any case.
    return places > type.scale() && places <= Kind.DECIMAL_SCALE && TypeMapping.isInferred(type)
        ? type.retyped(decimal(places))
        : type;
  }
}
