package io.millrace.schemas.types;

import io.millrace.schemas.binary.BsonCursor;
import org.jspecify.annotations.Nullable;

/** The type of a field that is not a document or an array. The names are stored in schemas. */
public enum Kind {
  STRING,
  OBJECT_ID,
  UUID,
  REGEX,
  SYMBOL,
  CODE,
  /** MinKey, MaxKey, undefined, DBPointer and code with scope. */
  EXTENDED_JSON,
  BINARY,
  BOOLEAN,
  INT32,
  INT64,
  DOUBLE,
  DECIMAL,

  DATE,
  TIMESTAMP;

  public static final int DECIMAL_PRECISION = 38;
  public static final int DECIMAL_SCALE = 18;

  /** The kind of the cursor's value; none for null, a document or an array. */
  public static @Nullable Kind at(BsonCursor cursor) {
    return switch (cursor.type()) {
      case STRING -> STRING;
      case OBJECT_ID -> OBJECT_ID;
      case REGULAR_EXPRESSION -> REGEX;
      case SYMBOL -> SYMBOL;
      case JAVASCRIPT -> CODE;
      case MIN_KEY, MAX_KEY, UNDEFINED, DB_POINTER, JAVASCRIPT_WITH_SCOPE -> EXTENDED_JSON;
      case BINARY -> cursor.int32() == 16 && cursor.binarySubtype() == 4 ? UUID : BINARY;
      case BOOLEAN -> BOOLEAN;
      case INT32 -> INT32;
      case INT64 -> INT64;
      case DOUBLE -> DOUBLE;
      case DECIMAL128 -> DECIMAL;
      case DATE_TIME -> DATE;
      case TIMESTAMP -> TIMESTAMP;
      case NULL, DOCUMENT, ARRAY, END_OF_DOCUMENT -> null;
    };
  }

  public boolean isNumber() {
    return isInteger() || this == DOUBLE || this == DECIMAL;
  }

  /** Whether a column shows it as text. */
  public boolean isText() {
    return compareTo(EXTENDED_JSON) <= 0;
  }

  public boolean isInteger() {
    return this == INT32 || this == INT64;
  }

  /**
   * The kind of a field of this kind once it has met another. Only integers widen: neither of
   * double and decimal holds all that the other has stored.
   */
  public Kind widen(Kind met) {
    if (!isInteger() || !met.isNumber() || met == INT32) {
      return this;
    }
    return met;
  }
}
