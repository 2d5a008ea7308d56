package io.millrace.capture.read;

import io.millrace.capture.Attempt;
import io.millrace.capture.mongo.Mongo;
import io.millrace.capture.mongo.Reads;
import io.millrace.capture.topics.Masks;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.control.Entries;
import io.millrace.schemas.control.Figure;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.pipeline.SourceSettings;
import java.util.List;
import java.util.Optional;
import org.bson.conversions.Bson;

/** What a subtask's reading thread works with. */
public record Reading(
    Attempt attempt, Committed committed, Mongo mongo, Reads reads, Masks masks, Outlet outlet) {

  SourceSettings source() {
    return attempt.pipeline().source();
  }

  public Batch newBatch() {
    return new Batch(committed.term());
  }

  /** Adds documents that have just been read, unless their collection waits. */
  void addRead(Batch batch, TopicEntry topic, List<Change> read) {
    if (!read.isEmpty()) {
      masks.current(topic.namespace()).ifPresent(mask -> batch.add(topic, read, mask));
    }
  }

  /** Whether the topic's generation began without the documents that its collection had. */
  boolean isPartial(TopicEntry topic) {
    return attempt
        .control()
        .get(Entries.PARTIAL, topic.namespace())
        .equals(Optional.of(topic.generation()));
  }

  Bson snapshotFilter() {
    return Reads.snapshotFilter(source());
  }

  void duplicateIds(Namespace namespace, int count) {
    if (count > 0) {
      var figures = attempt.reporter().of(namespace);
      figures.number(Figure.DUPLICATE_IDS).addAndGet(count);
      figures.error(
          "duplicate ids",
          "more than one shard holds the same _id, and such documents share one row. Give each its"
              + " own _id, then resync the collection.");
    }
  }
}
