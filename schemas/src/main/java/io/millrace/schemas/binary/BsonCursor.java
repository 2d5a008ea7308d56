package io.millrace.schemas.binary;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import java.util.Base64;
import org.bson.BsonDocument;
import org.bson.BsonType;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.bson.codecs.BsonDocumentCodec;

/** Walks the elements of a BSON document or array in place, without making objects of them. */
public final class BsonCursor {
  private static final BsonDocumentCodec CODEC = new BsonDocumentCodec();

  private final byte[] bytes;
  private int element;
  private int value;
  private int next;
  private BsonType type = BsonType.END_OF_DOCUMENT;

  public BsonCursor(byte[] bytes, int documentStart) {
    this.bytes = bytes;
    this.next = documentStart + 4;
  }

  public static BsonCursor over(RawBsonDocument document) {
    var buffer = document.getByteBuffer();
    return new BsonCursor(buffer.array(), buffer.position());
  }

  /** Decodes a whole document into objects. */
  public static BsonDocument decode(RawBsonDocument document) {
    return document.decode(CODEC);
  }

  public static RawBsonDocument encode(BsonDocument document) {
    return new RawBsonDocument(document, CODEC);
  }

  /** A document as text that keeps every byte. */
  public static String toBase64(RawBsonDocument document) {
    return Base64.getEncoder().encodeToString(bytesOf(document));
  }

  public static RawBsonDocument fromBase64(String text) {
    return new RawBsonDocument(Base64.getDecoder().decode(text));
  }

  private static byte[] bytesOf(RawBsonDocument document) {
    var buffer = document.getByteBuffer();
    return Arrays.copyOfRange(buffer.array(), buffer.position(), buffer.limit());
  }

  /** Moves to the next element, if there is one. */
  public boolean next() {
    if (bytes[next] == 0) {
      return false;
    }
    element = next;
    type = BsonType.findByValue(bytes[element]);
    value = afterZero(element + 1);
    next = value + valueSize();
    return true;
  }

  /** Where the current element starts, to come back to it with {@link #moveTo}. */
  public int element() {
    return element;
  }

  public void moveTo(int elementStart) {
    next = elementStart;
    next();
  }

  public BsonType type() {
    return type;
  }

  public byte[] array() {
    return bytes;
  }

  public int valueStart() {
    return value;
  }

  public int valueLength() {
    return next - value;
  }

  public String name() {
    return new String(bytes, element + 1, value - element - 2, UTF_8);
  }

  public boolean nameIs(byte[] utf8) {
    return Arrays.equals(bytes, element + 1, value - 1, utf8, 0, utf8.length);
  }

  public void copyNameAsAvro(ByteSink out) {
    out.avroBytes(bytes, element + 1, value - element - 2);
  }

  public int int32() {
    return ByteSource.int32(bytes, value);
  }

  public long int64() {
    return ByteSource.int64(bytes, value);
  }

  public int binarySubtype() {
    return bytes[value + 4] & 0xFF;
  }

  public String string() {
    return new String(bytes, value + 4, int32() - 1, UTF_8);
  }

  /** A cursor inside the current document or array. */
  public BsonCursor enter() {
    return new BsonCursor(bytes, value);
  }

  /** The current document, sharing this cursor's bytes. */
  public RawBsonDocument document() {
    return new RawBsonDocument(bytes, value, int32());
  }

  /** A document of the current element alone. */
  public RawBsonDocument alone() {
    ByteSink document = new ByteSink();
    document.int32(next - element + 5);
    document.put(bytes, element, next - element);
    document.put(0);
    return new RawBsonDocument(document.toArray());
  }

  /** The current value as an object. This is the slow way. */
  public BsonValue decode() {
    return decode(alone()).values().iterator().next();
  }

  /** Whether decoding keeps the current element, which it does unless its text is not UTF-8. */
  public boolean decodesExactly() {
    RawBsonDocument alone = alone();
    return Arrays.equals(bytesOf(alone), bytesOf(encode(decode(alone))));
  }

  private int valueSize() {
    return switch (type) {
      case END_OF_DOCUMENT, NULL, UNDEFINED, MIN_KEY, MAX_KEY -> 0;
      case BOOLEAN -> 1;
      case INT32 -> 4;
      case DOUBLE, DATE_TIME, TIMESTAMP, INT64 -> 8;
      case OBJECT_ID -> 12;
      case DECIMAL128 -> 16;
      case STRING, JAVASCRIPT, SYMBOL -> 4 + int32();
      case BINARY -> 5 + int32();
      case DB_POINTER -> 16 + int32();
      case DOCUMENT, ARRAY, JAVASCRIPT_WITH_SCOPE -> int32();
      case REGULAR_EXPRESSION -> afterZero(afterZero(value)) - value;
    };
  }

  private int afterZero(int from) {
    int at = from;
    while (bytes[at] != 0) {
      at++;
    }
    return at + 1;
  }
}
