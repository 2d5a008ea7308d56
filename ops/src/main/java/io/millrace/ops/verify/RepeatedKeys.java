package io.millrace.ops.verify;

import io.millrace.schemas.binary.BsonCursor;
import java.util.Optional;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonType;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;

/**
 * A document that has some key twice, which BSON allows. Its column has the first value, as
 * MongoDB's queries do, and {@code _extra} the last, which is all that a driver decodes.
 */
record RepeatedKeys(BsonDocument first, BsonDocument last) {

  /** Nothing for a document whose keys do not repeat with other values. */
  static Optional<RepeatedKeys> in(RawBsonDocument document) {
    RepeatedKeys both =
        new RepeatedKeys(firstValues(BsonCursor.over(document)), BsonCursor.decode(document));
    return both.first.equals(both.last) ? Optional.empty() : Optional.of(both);
  }

  /** What a row's {@code _extra} would be if each key had only its first value. */
  BsonDocument withoutRepeats(BsonDocument extra) {
    BsonDocument rest = new BsonDocument();
    extra.forEach(
        (name, kept) -> {
          BsonValue one = first.get(name, BsonNull.VALUE);
          BsonValue other = last.get(name, BsonNull.VALUE);
          if (one.equals(other)) {
            rest.put(name, kept);
          } else if (!kept.equals(other)) {
            boolean nested = one.isDocument() && other.isDocument() && kept.isDocument();
            rest.put(
                name,
                nested
                    ? new RepeatedKeys(one.asDocument(), other.asDocument())
                        .withoutRepeats(kept.asDocument())
                    : kept);
          }
        });
    return rest;
  }

  private static BsonDocument firstValues(BsonCursor fields) {
    BsonDocument document = new BsonDocument();
    while (fields.next()) {
      if (document.get(fields.name(), BsonNull.VALUE).isNull()) {
        document.put(fields.name(), firstValue(fields));
      }
    }
    return document;
  }

  private static BsonValue firstValue(BsonCursor field) {
    if (field.type() != BsonType.ARRAY) {
      return field.type() == BsonType.DOCUMENT ? firstValues(field.enter()) : field.decode();
    }
    BsonArray items = new BsonArray();
    for (BsonCursor item = field.enter(); item.next(); ) {
      items.add(firstValue(item));
    }
    return items;
  }
}
