package io.millrace.ops.verify;

import com.mongodb.client.MongoChangeStreamCursor;
import com.mongodb.client.model.Aggregates;
import com.mongodb.client.model.Projections;
import io.millrace.capture.mongo.Ids;
import io.millrace.capture.mongo.Mongo;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.event.DocumentKey;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.bson.BsonDocument;
import org.bson.BsonTimestamp;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/**
 * Tells which documents have been written since some moment. Reading a document twice would not: it
 * can change and change back, while its row shows what it was in between.
 */
final class Witness {
  private static final long WAIT_MILLIS = 60_000;

  private Witness() {}

  /**
   * Reads the collection's change stream from just after {@code clusterTime} up to now. Gives
   * nothing if the whole collection was dropped or renamed meanwhile.
   */
  static Optional<Predicate<DocumentKey>> writtenSince(
      Mongo mongo, Namespace name, long clusterTime, UnaryOperator<DocumentKey> asInTable) {
    long end = mongo.now();
    KeySet written = new KeySet();
    if (end == clusterTime) {
      return Optional.of(written::contains);
    }
    try (var stream =
        mongo
            .client()
            .getDatabase(name.database())
            .getCollection(name.collection())
            .watch(List.of(Aggregates.project(Projections.include("documentKey"))))
            .startAtOperationTime(new BsonTimestamp(clusterTime + 1))
            .maxAwaitTime(100, TimeUnit.MILLISECONDS)
            .withDocumentClass(RawBsonDocument.class)
            .cursor()) {
      var cursor = (MongoChangeStreamCursor<RawBsonDocument>) stream;
      long deadline = System.currentTimeMillis() + WAIT_MILLIS;
      while (true) {
        BsonDocument event = cursor.tryNext();
        long reached = timeOf(cursor.getResumeToken());
        if (event != null && !event.containsKey("documentKey")) {
          return Optional.empty();
        } else if (event != null && reached <= end) {
          written.add(
              asInTable.apply(Ids.keyOf((RawBsonDocument) event.getDocument("documentKey"))));
          deadline = System.currentTimeMillis() + WAIT_MILLIS;
        } else if (reached >= end) {
          return Optional.of(written::contains);
        } else if (System.currentTimeMillis() > deadline) {
          throw new IllegalStateException("the change stream of " + name + " does not advance");
        }
      }
    }
  }

  private static long timeOf(@Nullable BsonDocument token) {
    return token == null ? 0 : Mongo.clusterTimeOf(token);
  }
}
