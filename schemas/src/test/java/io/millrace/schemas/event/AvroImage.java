package io.millrace.schemas.event;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericRecord;
import org.bson.BsonArray;
import org.bson.BsonBinary;
import org.bson.BsonBoolean;
import org.bson.BsonDateTime;
import org.bson.BsonDecimal128;
import org.bson.BsonDocument;
import org.bson.BsonDouble;
import org.bson.BsonInt64;
import org.bson.BsonJavaScript;
import org.bson.BsonNull;
import org.bson.BsonObjectId;
import org.bson.BsonRegularExpression;
import org.bson.BsonString;
import org.bson.BsonSymbol;
import org.bson.BsonTimestamp;
import org.bson.BsonValue;
import org.bson.json.JsonParseException;
import org.bson.types.ObjectId;

/** Rebuilds a document from what Apache Avro read, by the documented format and nothing of ours. */
final class AvroImage {
  private static final Pattern ESCAPE = Pattern.compile("_x(\\p{XDigit}{4})_");

  private AvroImage() {}

  static BsonValue document(GenericRecord image) {
    List<Schema.Field> all = image.getSchema().getFields();
    String extra = image.get("_extra").toString();
    return overlay(
        fields(all.subList(2, all.size() - 1), image),
        BsonDocument.parse(extra.isEmpty() ? "{}" : extra));
  }

  /** Leaves out what the format does not keep: null fields, and the width of a plain number. */
  static BsonValue comparable(BsonValue value) {
    if (value.isDocument()) {
      BsonDocument document = new BsonDocument();
      value.asDocument().forEach((name, field) -> document.put(name, comparable(field)));
      document.values().removeIf(BsonValue::isNull);
      return document;
    } else if (value.isArray()) {
      return new BsonArray(value.asArray().stream().map(AvroImage::comparable).toList());
    } else if (value.isInt32() || value.isInt64()) {
      return number(BigDecimal.valueOf(value.asNumber().longValue()));
    } else if (value instanceof BsonDouble real && isPlain(real.getValue())) {
      return number(new BigDecimal(real.getValue()));
    } else if (value instanceof BsonDecimal128 decimal
        && isPlain(Double.parseDouble(decimal.getValue().toString()))) {
      return number(decimal.getValue().bigDecimalValue());
    }
    return value;
  }

  private static boolean isPlain(double number) {
    return Double.isFinite(number) && Double.compare(number, -0.0) != 0;
  }

  private static BsonValue number(BigDecimal exact) {
    return new BsonJavaScript("number " + exact.stripTrailingZeros());
  }

  private static BsonValue overlay(BsonValue typed, BsonValue misfit) {
    if (!typed.isDocument() || !misfit.isDocument()) {
      return misfit;
    }
    misfit
        .asDocument()
        .forEach((name, it) -> typed.asDocument().merge(name, it, AvroImage::overlay));
    return typed;
  }

  private static BsonDocument fields(List<Schema.Field> fields, GenericRecord record) {
    BsonDocument document = new BsonDocument();
    for (Schema.Field field : fields) {
      String name = ESCAPE.matcher(field.name()).replaceAll(AvroImage::character);
      document.put(name.replace("\0", ""), value(field.schema(), record.get(field.pos())));
    }
    return document;
  }

  private static String character(MatchResult escape) {
    return Matcher.quoteReplacement(Character.toString(Integer.parseInt(escape.group(1), 16)));
  }

  private static BsonValue value(Schema union, Object datum) {
    Schema schema = union.getTypes().get(1);
    if (datum == null) {
      return BsonNull.VALUE;
    } else if (datum instanceof GenericRecord record) {
      return fields(schema.getFields(), record);
    } else if (datum instanceof List<?> list) {
      return new BsonArray(list.stream().map(it -> value(schema.getElementType(), it)).toList());
    } else if (datum instanceof Map<?, ?> map) {
      BsonDocument entries = new BsonDocument();
      map.forEach((key, it) -> entries.put(key.toString(), value(schema.getValueType(), it)));
      return entries;
    }
    try {
      return schema.getProp("subtype") == null
          ? scalar(schema.getProp("bson"), datum)
          : new BsonBinary(
              (byte) Integer.parseInt(schema.getProp("subtype")), bytes((ByteBuffer) datum));
    } catch (IllegalArgumentException | IndexOutOfBoundsException | JsonParseException misfit) {
      // The text of a value of another kind. The comparison fails unless _extra replaces it.
      return new BsonString("unreadable: " + datum);
    }
  }

  private static byte[] bytes(ByteBuffer buffer) {
    byte[] bytes = new byte[buffer.remaining()];
    buffer.duplicate().get(bytes);
    return bytes;
  }

  private static BsonValue scalar(String kind, Object datum) {
    String text = datum.toString();
    return switch (kind) {
      case "string" -> new BsonString(text);
      case "symbol" -> new BsonSymbol(text);
      case "code" -> new BsonJavaScript(text);
      case "object_id" -> new BsonObjectId(new ObjectId(text));
      case "uuid" -> new BsonBinary(UUID.fromString(text));
      case "regex" ->
          new BsonRegularExpression(
              text.substring(1, text.lastIndexOf('/')), text.substring(text.lastIndexOf('/') + 1));
      case "extended_json" -> BsonDocument.parse("{v: " + text + "}").get("v");
      case "binary" -> new BsonBinary(bytes((ByteBuffer) datum));
      case "boolean" -> BsonBoolean.valueOf((Boolean) datum);
      case "int32", "int64" -> new BsonInt64(((Number) datum).longValue());
      case "double" -> new BsonDouble((Double) datum);
      case "decimal" ->
          datum instanceof ByteBuffer unscaled
              ? number(new BigDecimal(new BigInteger(bytes(unscaled)), 18))
              : new BsonInt64(((Number) datum).longValue());
      case "date" -> new BsonDateTime((Long) datum);
      case "timestamp" -> new BsonTimestamp((int) ((Long) datum / 1000), 0);
      default -> throw new AssertionError("An undocumented kind: " + kind);
    };
  }
}
