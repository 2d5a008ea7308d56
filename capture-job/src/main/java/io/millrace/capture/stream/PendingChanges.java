package io.millrace.capture.stream;

import io.millrace.capture.change.Change;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.event.Op;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;

/**
 * One collection's events, and the documents that have to be looked up to make changes of them.
 *
 * @param told each event's change as it tells it
 * @param shardKey the collection's, without {@code _id}
 * @param open the key of each update with no post-image, and of each delete that may be a move
 *     between shards
 * @param maybeTwice the inserted keys that another shard may have too
 */
record PendingChanges(
    List<StreamEvent> events,
    List<Change> told,
    Set<String> shardKey,
    List<DocumentKey> open,
    List<DocumentKey> maybeTwice,
    int withoutImages) {
  static PendingChanges of(List<StreamEvent> events, Set<String> shardKey) {
    List<Change> told = new ArrayList<>(events.size());
    List<DocumentKey> open = new ArrayList<>();
    List<DocumentKey> maybeTwice = new ArrayList<>();
    int withoutImages = 0;
    for (StreamEvent event : events) {
      Change change = event.change();
      told.add(change);
      if (change.op() == Op.CREATE) {
        if (event.hasShardKey()) {
          maybeTwice.add(change.key());
        }
        continue;
      }
      boolean lacksAfter = change.op() == Op.UPDATE && change.after() == null;
      if (lacksAfter || (change.op() == Op.DELETE && !shardKey.isEmpty())) {
        open.add(change.key());
      }
      withoutImages += lacksAfter || change.before() == null ? 1 : 0;
    }
    return new PendingChanges(events, told, shardKey, open, maybeTwice, withoutImages);
  }

  /** A document is read once, but is written once for each of its changes. */
  long bytesWith(Map<DocumentKey, RawBsonDocument> found) {
    return open.stream()
        .map(found::get)
        .filter(Objects::nonNull)
        .mapToLong(document -> document.getByteBuffer().remaining())
        .sum();
  }

  /** The changes, given those of the open documents that exist now. */
  List<Change> completedWith(Map<DocumentKey, RawBsonDocument> found) {
    if (open.isEmpty()) {
      return told;
    }
    List<Change> changes = new ArrayList<>(told.size());
    for (int i = 0; i < told.size(); i++) {
      Change change = told.get(i);
      RawBsonDocument now = found.get(change.key());
      if (change.after() != null
          || (change.op() == Op.DELETE
              && (now == null || isAt(events.get(i).documentKey(), now)))) {
        changes.add(change);
      } else if (now != null) {
        // A move between shards is an insert and a delete, in either order.
        changes.add(
            new Change(
                Op.UPDATE,
                change.key(),
                now,
                change.before(),
                change.clusterTime(),
                change.timeMillis()));
      }
      // What is left is an update of a document that has gone since. Its delete or drop follows.
    }
    return changes;
  }

  /** Whether a document has the shard key that was deleted, so that a later event made it. */
  private boolean isAt(RawBsonDocument documentKey, RawBsonDocument document) {
    return shardKey.stream()
        .allMatch(
            path ->
                DocumentKey.of(documentKey.get(path, BsonNull.VALUE))
                    .equals(DocumentKey.of(at(document, path))));
  }

  private static BsonValue at(BsonDocument document, String path) {
    BsonValue value = document;
    for (String name : path.split("\\.", -1)) {
      value = value.isDocument() ? value.asDocument().get(name, BsonNull.VALUE) : BsonNull.VALUE;
    }
    return value;
  }
}
