package io.millrace.capture.mongo;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.schemas.Names;
import io.millrace.schemas.binary.BsonCursor;
import io.millrace.schemas.event.DocumentKey;
import java.util.Base64;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.bson.codecs.BsonDocumentCodec;

/** Finds a document's {@code _id}, and keeps one as text with its exact type. */
public final class Ids {
  private static final byte[] ID = Names.ID.getBytes(UTF_8);

  private Ids() {}

  public static DocumentKey keyOf(RawBsonDocument document) {
    return DocumentKey.at(find(document));
  }

  public static BsonValue idOf(RawBsonDocument document) {
    return find(document).decode();
  }

  public static String save(BsonValue id) {
    var bytes =
        new RawBsonDocument(new BsonDocument(Names.ID, id), new BsonDocumentCodec())
            .getByteBuffer();
    byte[] copy = new byte[bytes.remaining()];
    bytes.get(copy);
    return Base64.getEncoder().encodeToString(copy);
  }

  public static BsonValue restore(String saved) {
    return idOf(new RawBsonDocument(Base64.getDecoder().decode(saved)));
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
