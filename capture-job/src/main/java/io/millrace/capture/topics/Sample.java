package io.millrace.capture.topics;

import com.mongodb.MongoExecutionTimeoutException;
import com.mongodb.client.model.Aggregates;
import com.mongodb.client.model.Filters;
import io.millrace.capture.mask.Mask;
import io.millrace.capture.mongo.Mongo;
import io.millrace.schemas.names.Namespace;
import io.millrace.schemas.types.ShapeInference;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.RawBsonDocument;
import org.bson.conversions.Bson;

/**
 * Some of a collection's live documents, masked, for their types.
 *
 * @param complete whether they are all that there are
 */
public record Sample(ShapeInference inference, boolean complete) {
  private static final int DOCUMENTS = 2000;
  private static final long BYTES = 32 << 20;
  private static final int TIME_LIMIT_SECONDS = 5;

  /** Documents taken at random. */
  public static Sample of(Mongo mongo, Namespace name, Mask mask) {
    BsonDocument stats = mongo.stats(name);
    long average = stats.getNumber("avgObjSize", new BsonInt32(1)).longValue();
    int size = (int) Math.max(2, Math.min(DOCUMENTS, BYTES / Math.max(1, average)));
    // A small collection is read in its own order, which is that of its columns.
    boolean small = stats.getNumber("count", new BsonInt32(0)).longValue() < size;
    return read(mongo, name, mask, size, small ? Aggregates.limit(size) : Aggregates.sample(size));
  }

  /** The first documents that have a field which is too rare for a random sample. */
  static Sample having(Mongo mongo, Namespace name, Mask mask, String path) {
    return read(
        mongo,
        name,
        mask,
        DOCUMENTS,
        Aggregates.match(Filters.exists(path)),
        Aggregates.limit(DOCUMENTS));
  }

  /** At the time limit, the sample is what the server has sent by then. */
  private static Sample read(Mongo mongo, Namespace name, Mask mask, int size, Bson... stages) {
    return mongo.call(
        () -> {
          ShapeInference inference = new ShapeInference();
          int count = 0;
          try (var documents =
              mongo
                  .client()
                  .getDatabase(name.database())
                  .getCollection(name.collection(), RawBsonDocument.class)
                  .aggregate(List.of(stages))
                  .maxTime(TIME_LIMIT_SECONDS, TimeUnit.SECONDS)
                  .allowDiskUse(true)
                  .batchSize(100)
                  .cursor()) {
            for (long bytes = 0; bytes < 2 * BYTES && documents.hasNext(); count++) {
              RawBsonDocument document = documents.next();
              bytes += document.getByteBuffer().remaining();
              inference.add(mask.apply(document));
            }
            return new Sample(inference, count < size && !documents.hasNext());
          } catch (MongoExecutionTimeoutException tooSlow) {
            return new Sample(inference, false);
          }
        });
  }
}
