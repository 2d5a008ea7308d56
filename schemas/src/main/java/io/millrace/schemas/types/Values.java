package io.millrace.schemas.types;

import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.regex.Pattern;
import org.bson.BsonBinary;
import org.bson.BsonDecimal128;
import org.bson.BsonValue;
import org.bson.types.Decimal128;
import org.jspecify.annotations.Nullable;

/** The text and the number that a BSON value stands for. */
public final class Values {
  /** Up to here a double holds every integer. */
  public static final long MAX_SAFE_INTEGER = 1L << 53;

  private static final Pattern OBJECT_ID_TEXT = Pattern.compile("[0-9a-f]{24}");
  private static final Pattern UUID_TEXT =
      Pattern.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}");

  private Values() {}

  /** Whether {@link #text} gives this for some ObjectId. */
  public static boolean isObjectIdText(String text) {
    return OBJECT_ID_TEXT.matcher(text).matches();
  }

  /** Whether {@link #text} gives this for some UUID. */
  public static boolean isUuidText(String text) {
    return UUID_TEXT.matcher(text).matches();
  }

  /** What a String column shows for a value; nothing if it is not of a kind that is text. */
  public static @Nullable String text(BsonValue value) {
    return switch (value.getBsonType()) {
      case STRING -> value.asString().getValue();
      case SYMBOL -> value.asSymbol().getSymbol();
      case JAVASCRIPT -> value.asJavaScript().getCode();
      case OBJECT_ID -> value.asObjectId().getValue().toHexString();
      case BINARY -> isUuid(value) ? value.asBinary().asUuid().toString() : null;
      case REGULAR_EXPRESSION ->
          "/%s/%s"
              .formatted(
                  value.asRegularExpression().getPattern(),
                  value.asRegularExpression().getOptions());
      case MIN_KEY, MAX_KEY, UNDEFINED, DB_POINTER, JAVASCRIPT_WITH_SCOPE ->
          ExtendedJson.write(value);
      case BOOLEAN, INT32, INT64, DOUBLE, DECIMAL128, DATE_TIME, TIMESTAMP -> null;
      case NULL, DOCUMENT, ARRAY, END_OF_DOCUMENT -> null;
    };
  }

  public static boolean isUuid(BsonValue value) {
    return value instanceof BsonBinary binary
        && binary.getType() == 4
        && binary.getData().length == 16;
  }

  public static boolean isNumber(BsonValue value) {
    return value.isNumber() || value.isDecimal128();
  }

  /** A finite number's value. A double counts as the digits it prints as, so 0.1 is 0.1. */
  public static @Nullable BigDecimal decimal(BsonValue value) {
    if (value.isInt32() || value.isInt64()) {
      return BigDecimal.valueOf(value.asNumber().longValue());
    }
    if (value.isDouble()) {
      double number = value.asDouble().getValue();
      return Double.isFinite(number) ? digits(number) : null;
    }
    if (!value.isDecimal128() || !value.asDecimal128().getValue().isFinite()) {
      return null;
    }
    // The driver refuses to make a BigDecimal of a negative zero.
    Decimal128 number = value.asDecimal128().getValue();
    BigDecimal magnitude =
        Decimal128.fromIEEE754BIDEncoding(number.getHigh() & Long.MAX_VALUE, number.getLow())
            .bigDecimalValue();
    return number.isNegative() ? magnitude.negate() : magnitude;
  }

  /** A column's decimal, without the zeros that its scale has added. */
  public static BsonValue toDecimal128(BigDecimal number) {
    BigDecimal shortest = number.stripTrailingZeros();
    return new BsonDecimal128(new Decimal128(shortest.setScale(Math.max(0, shortest.scale()))));
  }

  /** The double nearest to a number, which may be infinite. */
  public static double nearestDouble(BsonValue number) {
    return number.isDecimal128()
        ? Double.parseDouble(number.asDecimal128().getValue().toString())
        : number.asNumber().doubleValue();
  }

  public static boolean isNegativeZero(BsonValue number) {
    BigDecimal decimal = decimal(number);
    return decimal != null
        && decimal.signum() == 0
        && Double.doubleToRawLongBits(nearestDouble(number)) < 0;
  }

  /** The nearest number of the given precision and scale; nothing if it is out of range. */
  public static @Nullable BigDecimal round(BigDecimal number, int precision, int scale) {
    if (number.signum() != 0 && number.precision() - number.scale() > precision - scale) {
      return null;
    }
    BigDecimal rounded = number.setScale(scale, RoundingMode.HALF_EVEN);
    return rounded.precision() > precision ? null : rounded;
  }

  /** The fewest digits that identify a double. Java's own printing differs between releases. */
  private static BigDecimal digits(double number) {
    BigDecimal exact = new BigDecimal(number);
    if (number == Math.rint(number) && Math.abs(number) <= 0x1p63) {
      return exact;
    }
    for (int digits = 15; ; digits++) {
      BigDecimal rounded = exact.round(new MathContext(digits, RoundingMode.HALF_EVEN));
      if (Double.parseDouble(rounded.toString()) == number) {
        return rounded.stripTrailingZeros();
      }
    }
  }
}
