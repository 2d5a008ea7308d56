package io.millrace.capture.read;

import com.mongodb.client.model.Filters;
import io.millrace.capture.mongo.Reads;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.control.Figure;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.event.Op;
import io.millrace.schemas.mask.Mask;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;

/**
 * One collection's events as changes, with what they leave open looked up.
 *
 * @param mask absent while the collection waits
 */
record Completion(List<Change> changes, Optional<Mask> mask, long lookedUpBytes) {

  /** Gives nothing if the documents to look up are too large to hold at once. */
  static Optional<Completion> of(
      Reading reading, Namespace namespace, List<StreamEvent> events, Set<String> shardKey) {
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
    Reads reads = reading.reads();
    Optional<Reads.Found> found = reads.lookUp(namespace, open, Filters.empty());
    if (found.isEmpty()) {
      return Optional.empty();
    }
    // A document is read once, but is written once for each of its changes.
    long bytes =
        open.stream()
            .map(found.get().documents()::get)
            .filter(Objects::nonNull)
            .mapToLong(document -> document.getByteBuffer().remaining())
            .sum();
    if (bytes > Reads.MAX_LOOKUP_BYTES && open.size() > 1) {
      return Optional.empty();
    }
    reading.duplicateIds(
        namespace,
        found.get().duplicates()
            + reads.existing(namespace, maybeTwice, Filters.empty()).duplicates());
    reportImages(reading, namespace, withoutImages, told);
    return Optional.of(
        open.isEmpty()
            ? new Completion(told, reading.masks().of(namespace), 0)
            : new Completion(
                complete(events, told, found.get().documents(), shardKey),
                found.get().documents().isEmpty()
                    ? reading.masks().of(namespace)
                    : reading.masks().current(namespace),
                bytes));
  }

  private static List<Change> complete(
      List<StreamEvent> events,
      List<Change> told,
      Map<DocumentKey, RawBsonDocument> found,
      Set<String> shardKey) {
    List<Change> changes = new ArrayList<>(told.size());
    for (int i = 0; i < told.size(); i++) {
      Change change = told.get(i);
      RawBsonDocument now = found.get(change.key());
      if (change.after() != null) {
        changes.add(change);
      } else if (change.op() == Op.DELETE
          && (now == null || isAt(shardKey, events.get(i).documentKey(), now))) {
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
  private static boolean isAt(
      Set<String> shardKey, RawBsonDocument documentKey, RawBsonDocument document) {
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

  private static void reportImages(
      Reading reading, Namespace namespace, int missing, List<Change> changes) {
    if (!reading.source().fullChangelog()) {
      return;
    }
    var figures = reading.attempt().reporter().of(namespace);
    if (missing > 0) {
      figures.number(Figure.MISSING_IMAGES).addAndGet(missing);
      figures.error(
          "images",
          "changes came without the images that scan.full-changelog demands, so their documents"
              + " were looked up. `millrace check` prints the command that turns images on.");
    } else if (changes.stream().anyMatch(change -> change.before() != null)) {
      figures.clear("images");
    }
  }
}
