package io.millrace.system.bench;

import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoCursor;
import com.mongodb.client.model.changestream.FullDocument;
import com.mongodb.client.model.changestream.FullDocumentBeforeChange;
import org.bson.BsonTimestamp;
import org.bson.RawBsonDocument;

/**
 * The driver alone, reading raw BSON and dropping it.
 *
 * <p>Arguments: MongoDB's URI, the number of records, and either {@code snapshot} or the epoch
 * milliseconds at which to start a change stream with both images.
 */
public final class DiscardingCursor {
  private static final int BATCH = 4096;

  private DiscardingCursor() {}

  public static void main(String[] args) {
    long records = Long.parseLong(args[1]);
    try (Mongo mongo = new Mongo(args[0]);
        MongoCursor<RawBsonDocument> cursor = open(mongo.collection(Dataset.COLLECTION), args[2])) {
      for (long read = 0; read < records; read++) {
        cursor.next();
      }
      System.out.println("Discarded " + records);
      // Like the other contenders, it stays until its use of CPU and memory has been read.
      Pause.millis(Pause.PATIENCE.toMillis());
    }
  }

  private static MongoCursor<RawBsonDocument> open(
      MongoCollection<RawBsonDocument> orders, String start) {
    if (start.equals("snapshot")) {
      return orders.find().batchSize(BATCH).cursor();
    }
    return orders
        .watch()
        .startAtOperationTime(new BsonTimestamp((int) (Long.parseLong(start) / 1000), 0))
        .fullDocument(FullDocument.REQUIRED)
        .fullDocumentBeforeChange(FullDocumentBeforeChange.REQUIRED)
        .batchSize(BATCH)
        .withDocumentClass(RawBsonDocument.class)
        .cursor();
  }
}
