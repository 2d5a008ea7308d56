package io.millrace.schemas.event;

import static io.millrace.schemas.event.Envelope.ABSENT;
import static io.millrace.schemas.event.Envelope.PRESENT;
import static java.nio.charset.StandardCharsets.US_ASCII;

import io.millrace.schemas.binary.BsonCursor;
import io.millrace.schemas.binary.ByteSink;
import io.millrace.schemas.binary.ByteSource;
import io.millrace.schemas.types.Kind;
import io.millrace.schemas.types.PlainText;
import io.millrace.schemas.types.Shape;
import io.millrace.schemas.types.Values;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.stream.LongStream;
import org.bson.BsonBinarySubType;
import org.bson.BsonType;
import org.bson.BsonValue;

/** Writes a BSON value as the Avro of a scalar field: itself, the nearest value, or null. */
final class ScalarEncoder {
  private static final byte[] HEX = "0123456789abcdef".getBytes(US_ASCII);
  private static final long[] POWERS_OF_TEN =
      LongStream.iterate(1, power -> power * 10).limit(Kind.DECIMAL_SCALE + 1).toArray();
  private static final int DECIMAL128_EXPONENT_BIAS = 6176;
  private static final int DECIMAL128_EXPONENT_SHIFT = 49;

  private ScalarEncoder() {}

  /** Returns whether the field holds the value exactly. */
  static boolean write(Shape.Scalar type, BsonCursor value, ByteSink out) {
    Kind field = type.kind();
    return switch (field) {
      case STRING, OBJECT_ID, UUID, REGEX, SYMBOL, CODE, EXTENDED_JSON -> text(field, value, out);
      case BINARY ->
          value.type() == BsonType.BINARY ? binary(value, out) == type.subtype() : absent(out);
      case BOOLEAN -> value.type() == BsonType.BOOLEAN ? copy(value, out) : absent(out);
      case INT32 -> value.type() == BsonType.INT32 ? whole(value.int32(), out) : absent(out);
      case INT64 -> isInteger(value) ? whole(integer(value), out) && isSafe(value) : absent(out);
      case DOUBLE -> value.type() == BsonType.DOUBLE ? copy(value, out) : toDouble(value, out);
      case DECIMAL -> plainDecimal(value, out) || toDecimal(value, out);
      case DATE -> value.type() == BsonType.DATE_TIME ? whole(value.int64(), out) : absent(out);
      case TIMESTAMP ->
          value.type() == BsonType.TIMESTAMP
              ? whole((value.int64() >>> 32) * 1000, out) && value.int32() == 0
              : absent(out);
    };
  }

  private static boolean absent(ByteSink out) {
    out.put(ABSENT);
    return false;
  }

  private static boolean copy(BsonCursor value, ByteSink out) {
    out.put(PRESENT);
    out.put(value.array(), value.valueStart(), value.valueLength());
    return true;
  }

  private static boolean whole(long number, ByteSink out) {
    out.put(PRESENT);
    out.avroLong(number);
    return true;
  }

  private static boolean isInteger(BsonCursor value) {
    return value.type() == BsonType.INT32 || value.type() == BsonType.INT64;
  }

  private static long integer(BsonCursor value) {
    return value.type() == BsonType.INT32 ? value.int32() : value.int64();
  }

  /** A larger long is kept in _extra even now, since its column may become a double later. */
  private static boolean isSafe(BsonCursor value) {
    long number = integer(value);
    return number >= -Values.MAX_SAFE_INTEGER && number <= Values.MAX_SAFE_INTEGER;
  }

  private static boolean text(Kind field, BsonCursor value, ByteSink out) {
    byte[] bytes = value.array();
    int start = value.valueStart();
    if (value.type() == BsonType.STRING) {
      out.put(PRESENT);
      out.avroBytes(bytes, start + 4, value.int32() - 1);
    } else if (value.type() == BsonType.OBJECT_ID) {
      out.put(PRESENT);
      out.avroLong(24);
      for (int at = start; at < start + 12; at++) {
        out.put(HEX[(bytes[at] >> 4) & 15]);
        out.put(HEX[bytes[at] & 15]);
      }
    } else {
      if (Kind.at(value) == Kind.BINARY) {
        return absent(out);
      }
      out.put(PRESENT);
      out.avroString(PlainText.of(value.decode()));
    }
    return Kind.at(value) == field;
  }

  /** Returns its subtype. */
  private static int binary(BsonCursor value, ByteSink out) {
    out.put(PRESENT);
    // That one has its length twice.
    if (value.binarySubtype() != BsonBinarySubType.OLD_BINARY.getValue()) {
      out.avroBytes(value.array(), value.valueStart() + 5, value.int32());
    } else {
      byte[] data = value.decode().asBinary().getData();
      out.avroBytes(data, 0, data.length);
    }
    return value.binarySubtype();
  }

  private static boolean toDouble(BsonCursor value, ByteSink out) {
    double nearest;
    if (isInteger(value)) {
      nearest = (double) integer(value);
    } else if (value.type() == BsonType.DECIMAL128) {
      BsonValue decimal = value.decode();
      nearest = Values.nearestDouble(decimal);
      if (Double.isInfinite(nearest) && Values.decimal(decimal) != null) {
        return absent(out);
      }
    } else {
      return absent(out);
    }
    out.put(PRESENT);
    out.int64(Double.doubleToRawLongBits(nearest));
    return isInteger(value) && isSafe(value);
  }

  /** Scales a price-like decimal in two longs. Writes nothing for any other value. */
  private static boolean plainDecimal(BsonCursor value, ByteSink out) {
    if (value.type() != BsonType.DECIMAL128) {
      return false;
    }
    long coefficient = value.int64();
    long high = ByteSource.int64(value.array(), value.valueStart() + 8);
    long power =
        ((high & Long.MAX_VALUE) >>> DECIMAL128_EXPONENT_SHIFT)
            - DECIMAL128_EXPONENT_BIAS
            + Kind.DECIMAL_SCALE;
    boolean longCoefficient = coefficient < 0 || high << (64 - DECIMAL128_EXPONENT_SHIFT) != 0;
    boolean negativeZero = coefficient == 0 && high < 0;
    if (longCoefficient || negativeZero || power < 0 || power >= POWERS_OF_TEN.length) {
      return false;
    }
    long signed = high < 0 ? -coefficient : coefficient;
    long factor = POWERS_OF_TEN[(int) power];
    scaled(Math.multiplyHigh(signed, factor), signed * factor, out);
    return true;
  }

  private static boolean toDecimal(BsonCursor value, ByteSink out) {
    BsonValue original = value.decode();
    BigDecimal number = Values.decimal(original);
    BigDecimal rounded =
        number == null ? null : Values.round(number, Kind.DECIMAL_PRECISION, Kind.DECIMAL_SCALE);
    if (number == null || rounded == null) {
      return absent(out);
    }
    BigInteger unscaled = rounded.unscaledValue();
    scaled(unscaled.shiftRight(64).longValue(), unscaled.longValue(), out);
    return isInteger(value)
        ? isSafe(value)
        : !original.isDouble()
            && rounded.compareTo(number) == 0
            && !Values.isNegativeZero(original);
  }

  /** Always sixteen bytes, so that load can copy them. */
  private static void scaled(long high, long low, ByteSink out) {
    out.put(PRESENT);
    out.avroLong(16);
    out.int64(Long.reverseBytes(high));
    out.int64(Long.reverseBytes(low));
  }
}
