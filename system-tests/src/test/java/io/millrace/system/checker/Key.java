package io.millrace.system.checker;

import static java.util.stream.Collectors.joining;

import java.math.BigDecimal;
import java.util.HexFormat;
import java.util.Locale;
import org.bson.BsonBinarySubType;
import org.bson.BsonValue;

/** A document's identity. Two keys are equal when MongoDB takes their ids for the same one. */
public record Key(String type, String id) {

  /** The key of a document with this {@code _id}. */
  public static Key of(BsonValue id) {
    return switch (id.getBsonType()) {
      case OBJECT_ID -> new Key("objectId", id.asObjectId().getValue().toHexString());
      case STRING -> new Key("string", id.asString().getValue());
      case INT32, INT64, DOUBLE, DECIMAL128 -> new Key("number", comparable(id));
      case BINARY ->
          id.asBinary().getType() == BsonBinarySubType.UUID_STANDARD.getValue()
              ? new Key("uuid", id.asBinary().asUuid().toString())
              : new Key("binData", comparable(id));
      case DOCUMENT -> new Key("object", comparable(id));
      case DATE_TIME -> new Key("date", comparable(id));
      case BOOLEAN -> new Key("bool", comparable(id));
      case MIN_KEY -> new Key("minKey", comparable(id));
      case MAX_KEY -> new Key("maxKey", comparable(id));
      default -> new Key(id.getBsonType().name().toLowerCase(Locale.ROOT), comparable(id));
    };
  }

  /** The key of a row or a Kafka record. */
  public static Key parse(String id, String type) {
    boolean plain =
        switch (type) {
          case "objectId", "string", "uuid" -> true;
          case "number" -> !id.startsWith("{");
          default -> false;
        };
    return new Key(type, plain ? id : comparable(ExtendedJson.parse(id)));
  }

  private static String comparable(BsonValue value) {
    return switch (value.getBsonType()) {
      case INT32, INT64 -> Long.toString(value.asNumber().longValue());
      case DOUBLE ->
          digits(
              value.asDouble().getValue() % 1 == 0
                  ? new BigDecimal(value.asDouble().getValue())
                  : BigDecimal.valueOf(value.asDouble().getValue()));
      case BINARY -> HexFormat.of().formatHex(value.asBinary().getData());
      case DECIMAL128 -> digits(value.asDecimal128().getValue().bigDecimalValue());
      case DOCUMENT ->
          value.asDocument().entrySet().stream()
              .map(field -> field.getKey() + ": " + comparable(field.getValue()))
              .collect(joining(", ", "{", "}"));
      default -> ExtendedJson.print(value);
    };
  }

  private static String digits(BigDecimal number) {
    return number.stripTrailingZeros().toPlainString();
  }

  @Override
  public String toString() {
    return type + " " + id;
  }
}
