package io.millrace.ops.verify;

import io.millrace.schemas.types.ExtendedJson;
import io.millrace.schemas.types.Values;
import java.math.BigDecimal;
import java.util.List;
import java.util.stream.IntStream;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonValue;

/**
 * Compares values as far as a table promises to keep them: not the order of fields, not null apart
 * from missing, and numbers by value.
 */
final class Containment {
  private Containment() {}

  /** Whether {@code whole} has every value that {@code part} has, in the same place. */
  static boolean within(BsonValue part, BsonValue whole) {
    if (whole.isNull()) {
      return isHollow(part);
    }
    if (part.isNull()) {
      return true;
    }
    if (part instanceof BsonDocument fields && whole instanceof BsonDocument others) {
      return fields.entrySet().stream()
          .allMatch(it -> within(it.getValue(), others.get(it.getKey(), BsonNull.VALUE)));
    }
    if (part instanceof BsonArray items && whole instanceof BsonArray others) {
      return items.size() == others.size()
          && IntStream.range(0, items.size()).allMatch(i -> within(items.get(i), others.get(i)));
    }
    if (Values.isNumber(part) && Values.isNumber(whole)) {
      BigDecimal one = Values.decimal(part);
      BigDecimal other = Values.decimal(whole);
      return (one == null || other == null)
          ? Double.compare(Values.nearestDouble(part), Values.nearestDouble(whole)) == 0
          : one.compareTo(other) == 0;
    }
    // Extended JSON reads a user's document {"$oid": "..."} back as an ObjectId.
    return part.equals(whole)
        || (part.isDocument() && reread(part).equals(whole))
        || (whole.isDocument() && reread(whole).equals(part));
  }

  /** A copy of the value without what is at a path, which reaches through arrays. */
  static BsonValue without(BsonValue value, List<String> path) {
    if (path.isEmpty()) {
      return BsonNull.VALUE;
    }
    if (value instanceof BsonArray items) {
      return new BsonArray(items.stream().map(item -> without(item, path)).toList());
    }
    if (!(value instanceof BsonDocument fields)) {
      return value;
    }
    BsonDocument rest = new BsonDocument();
    rest.putAll(fields);
    rest.computeIfPresent(path.get(0), (name, it) -> without(it, path.subList(1, path.size())));
    return rest;
  }

  private static boolean isHollow(BsonValue value) {
    if (value instanceof BsonDocument fields) {
      return fields.values().stream().allMatch(Containment::isHollow);
    }
    return value instanceof BsonArray items
        ? items.stream().allMatch(Containment::isHollow)
        : value.isNull();
  }

  private static BsonValue reread(BsonValue value) {
    return ExtendedJson.read(ExtendedJson.write(value));
  }
}
