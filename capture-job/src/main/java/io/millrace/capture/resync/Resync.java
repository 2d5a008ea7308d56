package io.millrace.capture.resync;

import com.mongodb.MongoServerException;
import com.mongodb.client.model.Filters;
import io.millrace.capture.change.BatchOutput;
import io.millrace.capture.change.Change;
import io.millrace.capture.change.ChangeBatch;
import io.millrace.capture.mongo.CausalReader;
import io.millrace.capture.mongo.Ids;
import io.millrace.capture.snapshot.ScanPosition;
import io.millrace.capture.snapshot.SnapshotEmitter;
import io.millrace.runtime.config.SourceSettings;
import io.millrace.runtime.control.ResyncProgress;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.event.Envelope;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/**
 * Makes one topic equal to its collection: reads every document again, then deletes the keys that
 * are gone.
 */
final class Resync implements AutoCloseable {
  private static final long NOT_EMITTED = Long.MAX_VALUE;

  /** The documents of any further pages are looked up again. */
  private static final int MAX_REMEMBERED_PAGES = 200_000;

  private record Page(List<Map.Entry<DocumentKey, RawBsonDocument>> documents, boolean isLast) {}

  private final SourceSettings source;
  private final CausalReader reader;
  private final SnapshotEmitter emitter;
  private final BiFunction<TopicEntry, Set<Envelope>, DeletePhase> openDeletes;

  /** One for each page that this pass has read since the job started. */
  private final Set<Envelope> pages = new HashSet<>();

  private TopicEntry topic;
  private final ScanPosition position;
  private ResyncProgress progress;
  private @Nullable DeletePhase deletes;

  /**
   * Where the scan ends, whatever becomes of that document. Any higher id is newer than the
   * stream's position, which brings it or calls for another pass.
   */
  private @Nullable RawBsonDocument highest;

  private boolean begun;

  /** The batch that Kafka must have before the topic's keys are read. */
  private long lastBatchRead;

  Resync(
      SourceSettings source,
      CausalReader reader,
      SnapshotEmitter emitter,
      BiFunction<TopicEntry, Set<Envelope>, DeletePhase> openDeletes,
      TopicEntry topic,
      ResyncProgress progress) {
    this.source = source;
    this.reader = reader;
    this.emitter = emitter;
    this.openDeletes = openDeletes;
    this.topic = topic;
    this.progress = progress;
    position = emitter.position(topic.namespace(), progress.lastId());
    begun = progress.lastId() != null || progress.deleting();
  }

  /** Takes on one more cause, for a topic of the same generation. */
  void add(TopicEntry now, ResyncProgress cause) {
    topic = now;
    progress = progress.and(cause, begun);
  }

  TopicEntry topic() {
    return topic;
  }

  ResyncProgress progress() {
    return progress;
  }

  boolean isDeleting() {
    return deletes != null;
  }

  boolean isFinished() {
    return deletes != null && deletes.isFinished();
  }

  boolean isReady(boolean mayStartDeleting, BatchOutput output) {
    return !progress.deleting()
        || deletes != null
        || (mayStartDeleting && output.isCommitted(lastBatchRead));
  }

  void emitted(long batch) {
    if (lastBatchRead == NOT_EMITTED) {
      lastBatchRead = batch;
    }
  }

  void changed(List<Change> changes) {

    if (deletes != null) {
      deletes.changed(changes);
    }
  }

  /** Returns how many documents it asked MongoDB for. */
  int step(ChangeBatch batch, int limit, long streamTime) {
    begun = true;
    if (!progress.deleting()) {
      return scan(batch, limit);
    }
    if (deletes == null) {
      deletes = openDeletes.apply(topic, pages);
    }
    return deletes.step(batch, limit, streamTime);
  }

  private int scan(ChangeBatch batch, int limit) {
    Page none = new Page(List.of(), true);
    Page page =
        reader.isView(topic.namespace())
            ? none
            : reader.read(topic.namespace(), none, () -> nextPage(limit));
    var read = page.documents();
    var kept = read;
    if (!source.snapshotFilters().isEmpty()) {
      // Filtering the scan itself could make one step as long as the collection.
      var matching =
          reader
              .existing(
                  topic.namespace(),
                  read.stream().map(Map.Entry::getKey).toList(),
                  CausalReader.snapshotFilter(source))
              .documents();
      kept = read.stream().filter(it -> matching.containsKey(it.getKey())).toList();
    }
    Envelope envelope = emitter.add(batch, topic, kept);
    if (pages.size() < MAX_REMEMBERED_PAGES) {
      pages.add(envelope);
    }
    progress = page.isLast() ? progress.allRead() : progress.readUpTo(position.save());
    if (page.isLast()) {
      lastBatchRead = NOT_EMITTED;
    }
    return read.size();
  }

  /** A new query each time: a cursor's next batch could be older than the stream's last event. */
  private Page nextPage(int limit) {
    if (highest == null) {
      highest = reader.highest(topic.namespace());
    }
    RawBsonDocument end = highest;
    if (end == null) {
      return new Page(List.of(), true);
    }
    Page page = below(end, limit);
    if (!page.documents().isEmpty()) {
      return page;
    }
    // A range leaves out its upper bound.
    var last = reader.lookUp(topic.namespace(), List.of(Ids.keyOf(end)), Filters.empty());
    position.reopen();
    return new Page(position.advance(List.copyOf(last.orElseThrow().documents().values())), true);
  }

  /** The next documents before an id; none only if none are left. */
  private Page below(RawBsonDocument end, int limit) {
    try (var cursor =
        reader
            .range(topic.namespace(), Filters.empty(), position.reopen(), end)
            .batchSize(limit + 1)
            .cursor()) {
      Page page = new Page(List.of(), false);
      while (page.documents().isEmpty() && cursor.hasNext()) {
        page = new Page(position.advance(CausalReader.nextBatch(cursor)), false);
      }
      return page;
    } catch (MongoServerException e) {
      if (CausalReader.isEmptyRange(e)) {
        return new Page(List.of(), false);
      }
      throw e;
    }
  }

  @Override
  public void close() {
    if (deletes != null) {
      deletes.close();
    }
  }
}
