package io.millrace.ops.verify;

import com.mongodb.client.model.Aggregates;
import com.mongodb.client.model.Projections;
import io.millrace.capture.mongo.Ids;
import io.millrace.capture.mongo.Mongo;
import io.millrace.capture.mongo.Oplog;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.names.Namespace;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.bson.RawBsonDocument;

/**
 * Tells which documents have been written since some moment. Reading a document twice would not: it
 * can change and change back, while its row shows what it was in between.
 */
final class RecentWrites {
  private static final Duration SILENCE = Duration.ofMinutes(1);

  private RecentWrites() {}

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
    var stream =
        mongo
            .client()
            .getDatabase(name.database())
            .getCollection(name.collection())
            .watch(List.of(Aggregates.project(Projections.include("clusterTime", "documentKey"))));
    OptionalLong replacedAt =
        Oplog.drain(
            stream,
            clusterTime + 1,
            end,
            SILENCE,
            event -> {
              if (event.get("documentKey") instanceof RawBsonDocument key) {
                written.add(asInTable.apply(Ids.keyOf(key)));
                return true;
              }
              return false;
            });
    return replacedAt.isPresent() ? Optional.empty() : Optional.of(written::contains);
  }
}
