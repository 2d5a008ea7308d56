package io.millrace.system.checker;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigDecimal;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.bson.BsonValue;

/**
 * What a table says about one field. A column forgets part of the BSON type, so its values are kept
 * apart from the {@link Exact} ones of {@code _extra}.
 */
sealed interface Value {
  @SuppressWarnings("ClassInitializationDeadlock") // This is the only Absent ever made.
  Value ABSENT = new Absent();

  /** NULL, or no column at all. */
  record Absent() implements Value {}

  /** A value from {@code _extra}. */
  record Exact(BsonValue bson) implements Value {}

  record Bytes(byte[] bytes) implements Value {
    String text() {
      return new String(bytes, UTF_8);
    }

    @Override
    public String toString() {
      return text();
    }
  }

  record Whole(long number) implements Value {}

  record Real(double number) implements Value {}

  record Decimal(BigDecimal number) implements Value {}

  record Flag(boolean set) implements Value {}

  record Millis(long sinceEpoch) implements Value {}

  record Seconds(long sinceEpoch) implements Value {}

  record Items(List<Value> items) implements Value {}

  /** A row, a Tuple or a Map, by the document's own field names. */
  record Fields(Map<String, Value> fields) implements Value {}

  /** Lays {@code extra} over this value, merging where both are documents. */
  default Value overlay(BsonValue extra) {
    if (!extra.isDocument()) {
      return new Exact(extra);
    }
    Map<String, Value> merged = new LinkedHashMap<>();
    if (this instanceof Fields own) {
      merged.putAll(own.fields());
    }
    extra
        .asDocument()
        .forEach(
            (name, value) -> merged.put(name, merged.getOrDefault(name, ABSENT).overlay(value)));
    return new Fields(merged);
  }
}
