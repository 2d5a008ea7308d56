package io.millrace.capture.snapshot;

import io.millrace.capture.change.ChangeBatch;
import io.millrace.capture.mongo.Ids;
import io.millrace.schemas.binary.BsonCursor;
import io.millrace.schemas.event.DocumentKey;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/** Follows a scan in {@code _id} order across cursors, each of which begins with the last id. */
public final class ScanPosition {
  private final Runnable onDuplicate;
  private @Nullable RawBsonDocument lastId;
  private @Nullable DocumentKey lastKey;
  private @Nullable String savedId;
  private boolean expectsRepeat;

  ScanPosition(@Nullable String savedId, Runnable onDuplicate) {
    this.onDuplicate = onDuplicate;
    this.savedId = savedId;
    if (savedId != null) {
      lastId = BsonCursor.fromBase64(savedId);
      lastKey = Ids.keyOf(lastId);
    }
  }

  /** Where a new cursor starts. */
  public @Nullable RawBsonDocument reopen() {
    expectsRepeat = true;
    return lastId;
  }

  /** Where to go on from after a crash. An id too long to save leaves it at an earlier one. */
  public @Nullable String save() {
    String latest = lastId == null ? null : BsonCursor.toBase64(lastId);
    if (latest != null && latest.length() <= ChangeBatch.MAX_SAVED_ID_LENGTH) {
      savedId = latest;
    }
    return savedId;
  }

  /** The documents that are new, with their keys. */
  public List<Map.Entry<DocumentKey, RawBsonDocument>> advance(List<RawBsonDocument> documents) {
    List<Map.Entry<DocumentKey, RawBsonDocument>> fresh = new ArrayList<>(documents.size());
    for (RawBsonDocument document : documents) {
      DocumentKey key = Ids.keyOf(document);
      if (!key.equals(lastKey)) {
        fresh.add(Map.entry(key, document));
      } else if (!expectsRepeat) {
        onDuplicate.run();
      }
      lastKey = key;
      expectsRepeat = false;
    }
    if (!documents.isEmpty()) {
      lastId = Ids.idOf(documents.get(documents.size() - 1));
    }
    return fresh;
  }
}
