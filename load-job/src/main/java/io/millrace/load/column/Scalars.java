package io.millrace.load.column;

import static io.millrace.load.column.Encoded.Fidelity.CLAMPED;
import static io.millrace.load.column.Encoded.Fidelity.CONVERTED;
import static io.millrace.load.column.Encoded.Fidelity.EXACT;
import static io.millrace.load.column.Encoded.Fidelity.ROUNDED;
import static io.millrace.load.column.Encoded.littleEndian;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.millrace.load.column.ColumnType.Family;
import io.millrace.load.column.ColumnType.Scalar;
import io.millrace.load.column.Encoded.Fidelity;
import io.millrace.schemas.binary.ByteSink;
import io.millrace.schemas.binary.ByteSource;
import io.millrace.schemas.types.Values;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.ZonedDateTime;
import java.util.Arrays;
import java.util.Collections;
import java.util.UUID;
import java.util.regex.Pattern;
import org.bson.BsonBinary;
import org.bson.BsonBoolean;
import org.bson.BsonDateTime;
import org.bson.BsonDouble;
import org.bson.BsonInt32;
import org.bson.BsonInt64;
import org.bson.BsonString;
import org.bson.BsonTimestamp;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/**
 * Turns a BSON value into the bytes of a scalar type, or into nothing. Every range is checked here,
 * since the server would wrap a number that is out of range.
 */
final class Scalars {
  private static final long LAST_SECOND = 0xFFFF_FFFFL;
  private static final long LAST_DAY = 0xFFFF;
  private static final long FIRST_DAY32 = LocalDate.of(1900, 1, 1).toEpochDay();
  private static final long LAST_DAY32 = LocalDate.of(2299, 12, 31).toEpochDay();
  private static final Pattern UUID_TEXT =
      Pattern.compile("\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}");
  private static final String OCTET = "(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)";

  /** Only literals, so that a document's text is never looked up as a host name. */
  private static final Pattern IP_TEXT =
      Pattern.compile(OCTET + "(\\." + OCTET + "){3}|\\p{XDigit}{0,4}:[\\p{XDigit}:.]{1,44}");

  private Scalars() {}

  /** The column's own default: zero, no text, or an Enum's lowest member. */
  static byte[] zero(Scalar type) {
    return type.family() == Family.ENUM
        ? littleEndian(Collections.min(type.members().values()), type.width(), EXACT).bytes()
        : new byte[type.width()];
  }

  static @Nullable Encoded encode(Scalar type, BsonValue value, Dates dates) {
    return switch (type.family()) {
      case STRING -> text(value);
      case FIXED_STRING -> padded(text(value), type.width());
      case BOOL -> value.isBoolean() ? littleEndian(bit(value), 1, EXACT) : null;
      case SIGNED, UNSIGNED -> integer(type, value);
      case FLOAT -> Values.isNumber(value) ? real(type, value) : null;
      case DECIMAL -> decimal(type, value);
      case DATE, DATE_TIME, DATE_TIME64 -> time(type, value, dates);
      case UUID -> uuid(Values.text(value));
      case ENUM -> {
        Integer member = value.isString() ? type.members().get(value.asString().getValue()) : null;
        yield member == null ? null : littleEndian(member, type.width(), EXACT);
      }
      case IP -> value.isString() ? address(value.asString().getValue(), type.width()) : null;
    };
  }

  /** The value of the bytes of an inferred type. Bytes that are not UTF-8 are binary. */
  static BsonValue decode(Scalar type, byte[] bytes) {
    if (type.isText()) {
      String text = new String(bytes, UTF_8);
      return Arrays.equals(text.getBytes(UTF_8), bytes)
          ? new BsonString(text)
          : new BsonBinary(bytes);
    }
    BigInteger number = ByteSource.signed(bytes);
    return switch (type.family()) {
      case BOOL -> BsonBoolean.valueOf(number.signum() != 0);
      case SIGNED ->
          type.width() == Integer.BYTES
              ? new BsonInt32(number.intValue())
              : new BsonInt64(number.longValue());
      case FLOAT -> new BsonDouble(Double.longBitsToDouble(number.longValue()));
      case DECIMAL -> Values.toDecimal128(new BigDecimal(number, type.scale()));
      case DATE_TIME -> new BsonTimestamp(number.intValue(), 0);
      case DATE_TIME64 -> new BsonDateTime(number.longValue());
      case STRING, FIXED_STRING, UNSIGNED, DATE, UUID, ENUM, IP ->
          throw new IllegalArgumentException(type.sql() + " is not inferred");
    };
  }

  private static @Nullable Encoded text(BsonValue value) {
    String text = Values.text(value);
    if (text != null) {
      return new Encoded(text.getBytes(UTF_8), EXACT);
    }
    return value instanceof BsonBinary binary ? new Encoded(binary.getData(), EXACT) : null;
  }

  private static @Nullable Encoded padded(@Nullable Encoded text, int width) {
    if (text == null || text.bytes().length > width) {
      return null;
    }
    return text.bytes().length == width
        ? text
        : new Encoded(Arrays.copyOf(text.bytes(), width), CONVERTED);
  }

  private static int bit(BsonValue flag) {
    return flag.asBoolean().getValue() ? 1 : 0;
  }

  private static boolean isInteger(BsonValue value) {
    return value.isInt32() || value.isInt64();
  }

  private static @Nullable Encoded integer(Scalar type, BsonValue value) {
    BigDecimal number = value.isBoolean() ? BigDecimal.valueOf(bit(value)) : Values.decimal(value);
    if (number == null || number.stripTrailingZeros().scale() > 0) {
      return null;
    }
    BigInteger whole = number.toBigInteger();
    int bits = type.width() * Byte.SIZE;
    boolean fits =
        type.family() == Family.SIGNED
            ? whole.bitLength() < bits
            : whole.signum() >= 0 && whole.bitLength() <= bits;
    return fits ? littleEndian(whole, type.width(), isInteger(value) ? EXACT : CONVERTED) : null;
  }

  private static @Nullable Encoded real(Scalar type, BsonValue value) {
    double nearest = Values.nearestDouble(value);
    double stored = type.width() == Float.BYTES ? (float) nearest : nearest;
    BigDecimal number = Values.decimal(value);
    if (number != null && Double.isInfinite(stored)) {
      return null;
    }
    boolean same =
        number == null
            || (value.isDouble()
                ? stored == nearest
                : number.compareTo(requireNonNull(Values.decimal(new BsonDouble(stored)))) == 0);
    long bits =
        type.width() == Float.BYTES
            ? Float.floatToRawIntBits((float) stored)
            : Double.doubleToRawLongBits(stored);
    return littleEndian(bits, type.width(), fidelity(same, !value.isDecimal128()));
  }

  private static @Nullable Encoded decimal(Scalar type, BsonValue value) {
    BigDecimal number = Values.decimal(value);
    BigDecimal rounded =
        number == null ? null : Values.round(number, type.precision(), type.scale());
    if (number == null || rounded == null) {
      return null;
    }
    boolean sameType = !value.isDouble() && !Values.isNegativeZero(value);
    return littleEndian(
        rounded.unscaledValue(), type.width(), fidelity(rounded.compareTo(number) == 0, sameType));
  }

  private static @Nullable Encoded time(Scalar type, BsonValue value, Dates dates) {
    if (!value.isDateTime() && !value.isTimestamp()) {
      return null;
    }
    long millis =
        value.isDateTime()
            ? value.asDateTime().getValue()
            : (value.asTimestamp().getValue() >>> 32) * 1000;
    boolean whole = value.isDateTime() || value.asTimestamp().getInc() == 0;
    if (type.family() == Family.DATE) {
      ZonedDateTime local = Instant.ofEpochMilli(millis).atZone(dates.zone());
      boolean small = type.width() == 2;
      return within(
          type,
          local.toLocalDate().toEpochDay(),
          small ? 0 : FIRST_DAY32,
          small ? LAST_DAY : LAST_DAY32,
          fidelity(whole && local.toLocalTime().equals(LocalTime.MIDNIGHT), false));
    }
    if (type.family() == Family.DATE_TIME) {
      Fidelity fidelity = fidelity(whole && millis % 1000 == 0, value.isTimestamp());
      return within(type, Math.floorDiv(millis, 1000), 0, LAST_SECOND, fidelity);
    }
    long factor = (long) Math.pow(10, Math.abs(type.scale() - 3));
    long held = dates.clamp(millis);
    if (type.scale() > 3) {
      held = Math.max(Long.MIN_VALUE / factor, Math.min(Long.MAX_VALUE / factor, held));
    }
    boolean same = whole && (type.scale() > 3 || held % factor == 0);
    return littleEndian(
        type.scale() > 3 ? held * factor : Math.floorDiv(held, factor),
        Long.BYTES,
        held == millis ? fidelity(same, value.isDateTime()) : CLAMPED);
  }

  private static Encoded within(Scalar type, long count, long first, long last, Fidelity inside) {
    long held = Math.max(first, Math.min(last, count));
    return littleEndian(held, type.width(), held == count ? inside : CLAMPED);
  }

  private static Fidelity fidelity(boolean sameValue, boolean sameType) {
    return !sameValue ? ROUNDED : sameType ? EXACT : CONVERTED;
  }

  private static @Nullable Encoded uuid(@Nullable String text) {
    if (text == null || !UUID_TEXT.matcher(text).matches()) {
      return null;
    }
    UUID uuid = UUID.fromString(text);
    ByteSink bytes = new ByteSink();
    bytes.int64(uuid.getMostSignificantBits());
    bytes.int64(uuid.getLeastSignificantBits());
    return new Encoded(bytes.toArray(), CONVERTED);
  }

  private static @Nullable Encoded address(String text, int width) {
    if (!IP_TEXT.matcher(text).matches()) {
      return null;
    }
    try {
      byte[] bytes =
          InetAddress.getByName(text.contains(":") ? "[" + text + "]" : text).getAddress();
      if (width == 4) {
        return bytes.length == 4 ? littleEndian(new BigInteger(1, bytes), 4, CONVERTED) : null;
      }
      return new Encoded(
          bytes.length == 4
              ? ByteBuffer.allocate(16).putLong(0).putInt(0xFFFF).put(bytes).array()
              : bytes,
          CONVERTED);
    } catch (UnknownHostException malformed) {
      return null;
    }
  }
}
