package io.millrace.capture.mongo;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.schemas.binary.BsonCursor;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.names.Names;
import org.bson.RawBsonDocument;

/** Finds a document's {@code _id}. */
public final class Ids {
  private static final byte[] ID = Names.ID.getBytes(UTF_8);

  private Ids() {}

  public static DocumentKey keyOf(RawBsonDocument document) {
    return DocumentKey.at(find(document));
  }

  /** The document's {@code _id} alone, byte for byte, as an index bound takes it. */
  public static RawBsonDocument idOf(RawBsonDocument document) {
    return find(document).alone();
  }

  private static BsonCursor find(RawBsonDocument document) {
    for (BsonCursor field = BsonCursor.over(document); field.next(); ) {
      if (field.nameIs(ID)) {
        return field;
      }
    }
    throw new IllegalArgumentException("a document has no _id");
  }
}
