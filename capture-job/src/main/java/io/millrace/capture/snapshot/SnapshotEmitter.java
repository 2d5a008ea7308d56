package io.millrace.capture.snapshot;

import io.millrace.capture.change.Change;
import io.millrace.capture.change.ChangeBatch;
import io.millrace.capture.change.DuplicateIds;
import io.millrace.capture.mask.MaskResolver;
import io.millrace.capture.mongo.CausalReader;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.event.Envelope;
import io.millrace.schemas.event.Op;
import io.millrace.schemas.names.Namespace;
import java.time.Clock;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/** Turns documents that a snapshot or a resync has just read into masked changes. */
public record SnapshotEmitter(
    CausalReader reader, MaskResolver masks, DuplicateIds duplicates, Clock clock) {
  /** Where a scan of a collection goes on from, which with no saved id is its start. */
  public ScanPosition position(Namespace namespace, @Nullable String savedId) {
    return new ScanPosition(savedId, () -> duplicates.found(namespace, 1));
  }

  /**
   * Adds the documents to a batch, unless their collection waits for a decision on its masking.
   *
   * @return what their records start with
   */
  public Envelope add(
      ChangeBatch batch,
      TopicEntry topic,
      Collection<Map.Entry<DocumentKey, RawBsonDocument>> documents) {
    long clusterTime = reader.time();
    long now = clock.millis();
    Envelope envelope = new Envelope(Op.READ, now, clusterTime);
    if (documents.isEmpty()) {
      return envelope;
    }
    List<Change> changes = new ArrayList<>(documents.size());
    for (Map.Entry<DocumentKey, RawBsonDocument> read : documents) {
      changes.add(new Change(Op.READ, read.getKey(), read.getValue(), null, clusterTime, now));
    }
    masks.current(topic.namespace()).ifPresent(mask -> batch.add(topic, changes, mask));
    return envelope;
  }
}
