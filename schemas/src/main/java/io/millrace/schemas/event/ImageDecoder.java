package io.millrace.schemas.event;

import io.millrace.schemas.binary.ByteSource;
import io.millrace.schemas.types.ExtendedJson;
import io.millrace.schemas.types.Kind;
import io.millrace.schemas.types.Shape;
import io.millrace.schemas.types.Values;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.UUID;
import java.util.function.Consumer;
import org.bson.BsonArray;
import org.bson.BsonBinary;
import org.bson.BsonBoolean;
import org.bson.BsonDateTime;
import org.bson.BsonDocument;
import org.bson.BsonDouble;
import org.bson.BsonInt32;
import org.bson.BsonInt64;
import org.bson.BsonJavaScript;
import org.bson.BsonNull;
import org.bson.BsonObjectId;
import org.bson.BsonRegularExpression;
import org.bson.BsonString;
import org.bson.BsonSymbol;
import org.bson.BsonTimestamp;
import org.bson.BsonValue;
import org.bson.types.ObjectId;

/**
 * Reads the Avro that {@link ImageEncoder} writes. Bytes that are not such Avro throw
 * IndexOutOfBoundsException or IllegalArgumentException.
 */
public final class ImageDecoder {
  private ImageDecoder() {}

  /** Reads a union's branch, and returns whether a value follows. */
  public static boolean isPresent(ByteSource in) {
    byte branch = in.get();
    if (branch != Envelope.ABSENT && branch != Envelope.PRESENT) {
      throw new IllegalArgumentException("unknown union branch");
    }
    return branch == Envelope.PRESENT;
  }

  /** Reads a value, with its union branch, as objects. This is the slow way. */
  public static BsonValue readNullable(Shape shape, ByteSource in) {
    return isPresent(in) ? read(shape, in) : BsonNull.VALUE;
  }

  /** Reads a value whose union branch has been read. */
  public static BsonValue read(Shape shape, ByteSource in) {
    if (shape instanceof Shape.Scalar scalar) {
      return scalar(scalar, in);
    }
    if (shape instanceof Shape.ArrayOf array) {
      BsonArray elements = new BsonArray();
      eachItem(in, item -> elements.add(readNullable(array.element(), item)));
      return elements;
    }
    BsonDocument document = new BsonDocument();
    if (shape instanceof Shape.MapOf map) {
      eachItem(in, item -> document.put(item.avroString(), readNullable(map.value(), item)));
      return document;
    }
    for (var field : ((Shape.Document) shape).fields().entrySet()) {
      if (isPresent(in)) {
        document.put(field.getKey(), read(field.getValue(), in));
      }
    }
    return document;
  }

  private static void eachItem(ByteSource in, Consumer<ByteSource> item) {
    for (int count = in.avroLength(); count > 0; count = in.avroLength()) {
      for (int i = 0; i < count; i++) {
        item.accept(in);
      }
    }
  }

  private static BsonValue scalar(Shape.Scalar type, ByteSource in) {
    Kind kind = type.kind();
    return switch (kind) {
      case STRING, OBJECT_ID, UUID, REGEX, SYMBOL, CODE, EXTENDED_JSON ->
          fromText(kind, in.avroString());
      case BINARY -> new BsonBinary((byte) type.subtype(), in.take(in.avroLength()));
      case BOOLEAN -> BsonBoolean.valueOf(in.get() != 0);
      case INT32 -> new BsonInt32((int) in.avroLong());
      case INT64 -> new BsonInt64(in.avroLong());
      case DOUBLE -> new BsonDouble(Double.longBitsToDouble(in.int64()));
      case DECIMAL ->
          Values.toDecimal128(
              new BigDecimal(new BigInteger(in.take(in.avroLength())), Kind.DECIMAL_SCALE));
      case DATE -> new BsonDateTime(in.avroLong());
      case TIMESTAMP -> new BsonTimestamp((int) (in.avroLong() / 1000), 0);
    };
  }

  /** A field of one text kind also shows the text of others, whose originals are in _extra. */
  private static BsonValue fromText(Kind kind, String text) {
    int slash = text.lastIndexOf('/');
    if (kind == Kind.OBJECT_ID && Values.isObjectIdText(text)) {
      return new BsonObjectId(new ObjectId(text));
    } else if (kind == Kind.UUID && Values.isUuidText(text)) {
      return new BsonBinary(UUID.fromString(text));
    } else if (kind == Kind.REGEX && slash > 0 && text.startsWith("/")) {
      return new BsonRegularExpression(text.substring(1, slash), text.substring(slash + 1));
    } else if (kind == Kind.SYMBOL) {
      return new BsonSymbol(text);
    } else if (kind == Kind.CODE) {
      return new BsonJavaScript(text);
    } else if (kind == Kind.EXTENDED_JSON && text.startsWith("{\"$")) {
      try {
        return ExtendedJson.read(text);
      } catch (java.io.UncheckedIOException onlyLooksLikeJson) {
        return new BsonString(text);
      }
    }
    return new BsonString(text);
  }
}
