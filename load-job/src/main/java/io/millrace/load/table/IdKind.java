package io.millrace.load.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.load.column.Dates;
import io.millrace.schemas.binary.ByteSource;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.types.Values;
import java.math.BigDecimal;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.bson.BsonValue;

/**
 * What an {@code _id} is, as far as the type of its column depends on that. The names are stored.
 */
public enum IdKind {
  INT32("number"),
  /** An integer that a double holds too. */
  INT53("number"),
  INT64("number"),
  /** Any other number that a double holds. */
  FRACTION("number"),
  DATE("date"),
  BINARY("binData"),
  DOCUMENT("object"),
  /** Any other type. */
  TEXT(""),
  /** A number or a date that only its text shows exactly. */
  INEXACT("");

  private static final Dates ANY_SERVERS_DATES = Dates.narrow(ZoneOffset.UTC);
  private static final byte[] OBJECT_ID = "objectId".getBytes(UTF_8);
  private static final Pattern DATE_TEXT =
      Pattern.compile("\\{\"\\$date\": \\{\"\\$numberLong\": \"(-?\\d{1,18})\"}}");
  private static final int MAX_DOUBLE_DIGITS = 15;

  /** The {@code _id_type} that has it, if just one does. */
  final String idType;

  IdKind(String idType) {
    this.idType = idType;
  }

  /** That of a record's key, which for the usual ids is not decoded. */
  public static IdKind of(ByteSource key) {
    int idLength = key.avroLength();
    int idStart = key.skip(idLength);
    int typeLength = key.avroLength();
    int type = key.position();
    if (Arrays.equals(key.array(), type, type + typeLength, OBJECT_ID, 0, OBJECT_ID.length)) {
      return TEXT;
    }
    String idType = key.text(typeLength);
    boolean number = idType.equals("number");
    if (idType.equals("string") || (number && idLength < 10)) {
      return number ? INT32 : TEXT;
    }
    return of(new DocumentKey(new String(key.array(), idStart, idLength, UTF_8), idType));
  }

  public static IdKind of(DocumentKey key) {
    return switch (key.type()) {
      case "number" -> key.isPossible() ? ofNumber(key.toId()) : INEXACT;
      case "date" -> {
        Matcher date = DATE_TEXT.matcher(key.id());
        long millis = date.matches() ? Long.parseLong(date.group(1)) : Long.MAX_VALUE;
        yield ANY_SERVERS_DATES.clamp(millis) == millis ? DATE : INEXACT;
      }
      case "binData" -> BINARY;
      case "object" -> DOCUMENT;
      default -> TEXT;
    };
  }

  private static IdKind ofNumber(BsonValue id) {
    if (id.isInt64()) {
      long whole = id.asInt64().getValue();
      return whole == (int) whole
          ? INT32
          : whole >= -Values.MAX_SAFE_INTEGER && whole <= Values.MAX_SAFE_INTEGER ? INT53 : INT64;
    }
    BigDecimal number = Values.decimal(id);
    boolean held =
        number != null
            && (id.isDouble()
                || (number.precision() <= MAX_DOUBLE_DIGITS && Math.abs(number.scale()) < 200));
    return held ? FRACTION : INEXACT;
  }
}
