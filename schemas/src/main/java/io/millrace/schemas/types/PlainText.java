package io.millrace.schemas.types;

import static java.util.stream.Collectors.joining;

import io.millrace.schemas.Json;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.TreeMap;
import org.bson.BsonValue;

/**
 * The text of a value that is not text, which is the nearest that a field of text can show. It
 * depends only on what an event keeps of a document, so not on field order, nulls or a number's
 * type.
 */
public final class PlainText {
  private static final int MAX_PLAIN_DIGITS = 40;

  private PlainText() {}

  public static String of(BsonValue value) {
    if (value.isArray()) {
      return value.asArray().stream().map(PlainText::json).collect(joining(",", "[", "]"));
    }
    if (value.isDocument()) {
      return new TreeMap<>(value.asDocument())
          .entrySet().stream()
              .filter(field -> !field.getValue().isNull())
              .map(field -> Json.write(field.getKey()) + ":" + json(field.getValue()))
              .collect(joining(",", "{", "}"));
    }
    if (Values.isNumber(value)) {
      BigDecimal number = Values.decimal(value);
      return number == null ? Double.toString(Values.nearestDouble(value)) : digits(number);
    }
    if (value.isBoolean()) {
      return Boolean.toString(value.asBoolean().getValue());
    }
    if (value.isDateTime()) {
      return Instant.ofEpochMilli(value.asDateTime().getValue()).toString();
    }
    String text = Values.text(value);
    return text == null ? ExtendedJson.write(value) : text;
  }

  private static String digits(BigDecimal number) {
    BigDecimal shortest = number.stripTrailingZeros();
    return Math.abs(shortest.scale()) > MAX_PLAIN_DIGITS
        ? shortest.toString()
        : shortest.toPlainString();
  }

  private static String json(BsonValue value) {
    boolean quoted =
        value.isDateTime()
            || Values.text(value) != null
            || (Values.isNumber(value) && Values.decimal(value) == null);
    return quoted ? Json.write(of(value)) : of(value);
  }
}
