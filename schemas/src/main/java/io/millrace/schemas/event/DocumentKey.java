package io.millrace.schemas.event;

import static java.util.Objects.requireNonNull;

import io.millrace.schemas.binary.BsonCursor;
import io.millrace.schemas.binary.ByteSink;
import io.millrace.schemas.binary.ByteSource;
import io.millrace.schemas.names.Names;
import io.millrace.schemas.types.ExtendedJson;
import io.millrace.schemas.types.Values;
import java.math.BigDecimal;
import java.util.HexFormat;
import java.util.Optional;
import java.util.UUID;
import org.bson.BSONException;
import org.bson.BsonArray;
import org.bson.BsonBinary;
import org.bson.BsonDecimal128;
import org.bson.BsonDocument;
import org.bson.BsonDouble;
import org.bson.BsonInt32;
import org.bson.BsonInt64;
import org.bson.BsonObjectId;
import org.bson.BsonString;
import org.bson.BsonType;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.bson.json.JsonMode;
import org.bson.json.JsonParseException;
import org.bson.json.JsonWriterSettings;
import org.bson.types.Decimal128;
import org.bson.types.ObjectId;

/**
 * A document's key in Kafka and ClickHouse. Ids that MongoDB treats as equal give one key. Stored
 * topics depend on these bytes, so they never change.
 */
public record DocumentKey(String id, String type) {
  public static final String SCHEMA =
      "{\"type\":\"record\",\"name\":\"Key\",\"namespace\":\"millrace\",\"fields\":["
          + "{\"name\":\"id\",\"type\":\"string\"},{\"name\":\"id_type\",\"type\":\"string\"}]}";

  /** The type of an id whose text is not UTF-8, and so is known by its bytes. */
  private static final String RAW = "bson";

  private static final char REPLACEMENT_CHARACTER = 0xFFFD;
  private static final BigDecimal MIN_LONG = BigDecimal.valueOf(Long.MIN_VALUE);
  private static final BigDecimal MAX_LONG = BigDecimal.valueOf(Long.MAX_VALUE);

  private static final JsonWriterSettings STABLE_JSON =
      JsonWriterSettings.builder()
          .outputMode(JsonMode.EXTENDED)
          .doubleConverter(
              (number, json) -> {
                BigDecimal digits = Values.decimal(new BsonDouble(number));
                json.writeStartObject();
                json.writeString("$numberDouble", String.valueOf(digits == null ? number : digits));
                json.writeEndObject();
              })
          .build();

  /** The key of the cursor's value. The usual ids are not decoded on the way. */
  public static DocumentKey at(BsonCursor id) {
    DocumentKey key = asText(id);
    return !key.mayHaveLostBytes() || id.decodesExactly()
        ? key
        : new DocumentKey(BsonCursor.toBase64(id.alone()), RAW);
  }

  private static DocumentKey asText(BsonCursor id) {
    return switch (id.type()) {
      case OBJECT_ID ->
          new DocumentKey(
              HexFormat.of().formatHex(id.array(), id.valueStart(), id.valueStart() + 12),
              "objectId");
      case STRING -> new DocumentKey(id.string(), "string");
      case INT32 -> new DocumentKey(Integer.toString(id.int32()), "number");
      case INT64 -> new DocumentKey(Long.toString(id.int64()), "number");
      default -> of(id.decode());
    };
  }

  public static DocumentKey of(BsonValue id) {
    BsonValue value = canonical(id);
    String type = typeOf(value);
    if (value.isInt32() || value.isInt64()) {
      return new DocumentKey(Long.toString(value.asNumber().longValue()), type);
    }
    boolean plain = value.isString() || value.isObjectId() || Values.isUuid(value);
    return new DocumentKey(
        plain ? requireNonNull(Values.text(value)) : ExtendedJson.write(value, STABLE_JSON), type);
  }

  /** Whether it has the character that decoding puts in place of bytes that are not UTF-8. */
  public boolean mayHaveLostBytes() {
    return id.indexOf(REPLACEMENT_CHARACTER) >= 0;
  }

  /** For an id that no object can hold, the document that has only that {@code _id}. */
  public Optional<RawBsonDocument> raw() {
    return type.equals(RAW) ? Optional.of(BsonCursor.fromBase64(id)) : Optional.empty();
  }

  /** Whether a document could have this key. */
  public boolean isPossible() {
    try {
      BsonValue value = toId();
      // MongoDB allows none of these as an _id, and would not take them as plain values in a query.
      return !value.isArray()
          && !value.isRegularExpression()
          && value.getBsonType() != BsonType.UNDEFINED
          && (type.equals(RAW) || of(value).equals(this));
    } catch (RuntimeException malformed) {
      // Each type's parser has an exception of its own.
      return false;
    }
  }

  /** An id that MongoDB treats as equal to the one this key was made from, unless it is raw. */
  public BsonValue toId() {
    return switch (type) {
      case "string" -> new BsonString(id);
      case RAW -> requireNonNull(BsonCursor.fromBase64(id).get(Names.ID));
      case "objectId" -> new BsonObjectId(new ObjectId(id));
      case "uuid" -> new BsonBinary(UUID.fromString(id));
      case "number" ->
          id.startsWith("{") ? ExtendedJson.read(id) : new BsonInt64(Long.parseLong(id));
      default -> ExtendedJson.read(id);
    };
  }

  /** A document of this key's id alone if that is a document, and else an empty one. */
  public BsonDocument toCompoundId() {
    try {
      // MongoDB allows no field of an id that could be taken for a type's wrapper.
      return type.equals("object")
          ? new BsonDocument(Names.ID, BsonDocument.parse(id))
          : new BsonDocument();
    } catch (JsonParseException | BSONException | IllegalArgumentException foreign) {
      return new BsonDocument();
    }
  }

  public static DocumentKey read(ByteSource in) {
    return new DocumentKey(in.avroString(), in.avroString());
  }

  public void writeTo(ByteSink out) {
    out.avroString(id);
    out.avroString(type);
  }

  private static String typeOf(BsonValue value) {
    return switch (value.getBsonType()) {
      case STRING, SYMBOL -> "string";
      case OBJECT_ID -> "objectId";
      case INT32, INT64, DOUBLE, DECIMAL128 -> "number";
      case BINARY -> Values.isUuid(value) ? "uuid" : "binData";
      case DOCUMENT -> "object";
      case ARRAY -> "array";
      case BOOLEAN -> "bool";
      case DATE_TIME -> "date";
      case TIMESTAMP -> "timestamp";
      case NULL, END_OF_DOCUMENT -> "null";
      case UNDEFINED -> "undefined";
      case REGULAR_EXPRESSION -> "regex";
      case DB_POINTER -> "dbPointer";
      case JAVASCRIPT -> "javascript";
      case JAVASCRIPT_WITH_SCOPE -> "javascriptWithScope";
      case MIN_KEY -> "minKey";
      case MAX_KEY -> "maxKey";
    };
  }

  private static BsonValue canonical(BsonValue value) {
    if (value.isSymbol()) {
      return new BsonString(value.asSymbol().getSymbol());
    }
    if (value.isArray()) {
      return new BsonArray(value.asArray().stream().map(DocumentKey::canonical).toList());
    }
    if (value.isDocument()) {
      BsonDocument document = new BsonDocument();
      value.asDocument().forEach((name, field) -> document.put(name, canonical(field)));
      return document;
    }
    return Values.isNumber(value) && !value.isInt32() ? canonicalNumber(value) : value;
  }

  /** The first of int, long, double and decimal that holds the number exactly. */
  private static BsonValue canonicalNumber(BsonValue value) {
    double nearest = Values.nearestDouble(value);
    BigDecimal number = Values.decimal(value);
    if (number == null) {
      return new BsonDouble(nearest);
    }
    BigDecimal exact = (value.isDouble() ? new BigDecimal(nearest) : number).stripTrailingZeros();
    if (exact.scale() <= 0 && exact.compareTo(MIN_LONG) >= 0 && exact.compareTo(MAX_LONG) <= 0) {
      long whole = exact.longValueExact();
      return whole == (int) whole ? new BsonInt32((int) whole) : new BsonInt64(whole);
    }
    return Double.isFinite(nearest) && new BigDecimal(nearest).compareTo(exact) == 0
        ? new BsonDouble(nearest)
        : new BsonDecimal128(new Decimal128(exact));
  }
}
