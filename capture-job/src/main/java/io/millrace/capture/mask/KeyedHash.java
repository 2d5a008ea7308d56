package io.millrace.capture.mask;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.runtime.config.Secret;
import io.millrace.schemas.binary.BsonCursor;
import io.millrace.schemas.binary.ByteSink;
import java.math.BigDecimal;
import java.security.GeneralSecurityException;
import java.util.HexFormat;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.bson.BsonType;
import org.bson.types.Decimal128;

/**
 * HMAC-SHA256 of a value, the same for values that MongoDB holds equal. A string is hashed as its
 * UTF-8 bytes, so that a user with the key can look one up. Hashes are stored, so a release must
 * never change them. Thread-safe.
 */
final class KeyedHash {
  private static final String ALGORITHM = "HmacSHA256";

  /** UTF-8 has neither of these bytes, so no string hashes like what starts with one. */
  private static final int NOT_A_STRING = 0xFF;

  private static final int NOT_A_VALUE = 0xFE;

  private final SecretKeySpec key;

  @SuppressWarnings("ThreadLocalUsage") // Each key needs a Mac of its own.
  private final ThreadLocal<Mac> macs = ThreadLocal.withInitial(this::newMac);

  KeyedHash(Secret key) {
    this.key = new SecretKeySpec(key.reveal().getBytes(UTF_8), ALGORITHM);
  }

  /** Tells keys apart without revealing them. */
  String keyTag() {
    return HexFormat.of().formatHex(macs.get().doFinal(new byte[] {(byte) NOT_A_VALUE}));
  }

  /** The hash of the cursor's current value, as 64 hex digits. */
  byte[] hexOf(BsonCursor value) {
    Mac mac = macs.get();
    if (value.type() == BsonType.STRING || value.type() == BsonType.SYMBOL) {
      mac.update(value.array(), value.valueStart() + 4, value.int32() - 1);
    } else {
      ByteSink canonical = new ByteSink();
      canonical.put(NOT_A_STRING);
      canonical(value, canonical);
      mac.update(canonical.toArray());
    }
    return HexFormat.of().formatHex(mac.doFinal()).getBytes(UTF_8);
  }

  private static void canonical(BsonCursor value, ByteSink out) {
    BsonType type = value.type();
    switch (type) {
      case INT32 -> number(text(BigDecimal.valueOf(value.int32())), out);
      case INT64 -> number(text(BigDecimal.valueOf(value.int64())), out);
      case DOUBLE -> number(text(Double.longBitsToDouble(value.int64())), out);
      case DECIMAL128 -> number(text(value.decode().asDecimal128().getValue()), out);
      case DOCUMENT, ARRAY -> {
        out.put(type.getValue());
        for (BsonCursor inner = value.enter(); inner.next(); ) {
          canonical(inner, out);
          out.sized(inner.name());
        }
        out.put(0);
      }
      case STRING,
          SYMBOL,
          BINARY,
          UNDEFINED,
          OBJECT_ID,
          BOOLEAN,
          DATE_TIME,
          NULL,
          REGULAR_EXPRESSION,
          DB_POINTER,
          JAVASCRIPT,
          JAVASCRIPT_WITH_SCOPE,
          TIMESTAMP,
          MIN_KEY,
          MAX_KEY,
          END_OF_DOCUMENT -> {
        out.put((type == BsonType.SYMBOL ? BsonType.STRING : type).getValue());
        out.sized(value.array(), value.valueStart(), value.valueLength());
      }
    }
  }

  private static void number(String text, ByteSink out) {
    out.put(BsonType.DOUBLE.getValue());
    out.sized(text);
  }

  private static String text(double number) {
    return Double.isFinite(number) ? text(new BigDecimal(number)) : Double.toString(number);
  }

  private static String text(Decimal128 number) {
    // Through its text, since bigDecimalValue refuses a negative zero.
    return number.isFinite() ? text(new BigDecimal(number.toString())) : text(number.doubleValue());
  }

  private static String text(BigDecimal number) {
    return number.stripTrailingZeros().toString();
  }

  private Mac newMac() {
    try {
      Mac mac = Mac.getInstance(ALGORITHM);
      mac.init(key);
      return mac;
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("Every JVM has " + ALGORITHM, e);
    }
  }
}
