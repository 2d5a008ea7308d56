package io.millrace.capture.read;

import com.mongodb.MongoServerException;
import com.mongodb.client.model.Filters;
import io.millrace.capture.mongo.Ids;
import io.millrace.capture.mongo.Reads;
import io.millrace.schemas.control.Position;
import io.millrace.schemas.control.TopicEntry;
import java.util.List;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/** Makes one topic equal to its collection: reads every document again, then sweeps. */
final class Resync implements AutoCloseable {
  private static final long NOT_EMITTED = Long.MAX_VALUE;

  private record Page(List<Change> changes, boolean isLast) {}

  private final Reading reading;
  private TopicEntry topic;
  private final IdOrder order;
  private Position.Resync progress;
  private @Nullable Sweep sweep;

  /**
   * Where the scan ends, whatever becomes of that document. Any higher id is newer than the
   * stream's position, which brings it or calls for another pass.
   */
  private @Nullable RawBsonDocument highest;

  private boolean begun;

  /** The batch that Kafka must have before the topic's keys are read. */
  private long lastBatchBeforeSweep;

  Resync(Reading reading, TopicEntry topic, Position.Resync progress) {
    this.reading = reading;
    this.topic = topic;
    this.progress = progress;
    order = new IdOrder(reading, topic.namespace(), progress.lastId());
    begun = progress.lastId() != null || progress.sweeping();
  }

  /** Takes on one more cause, for a topic of the same generation. */
  void add(TopicEntry now, Position.Resync cause) {
    topic = now;
    progress = progress.and(cause, begun);
  }

  TopicEntry topic() {
    return topic;
  }

  Position.Resync progress() {
    return progress;
  }

  boolean hasOpenSweep() {
    return sweep != null;
  }

  boolean isFinished() {
    return sweep != null && sweep.isFinished();
  }

  boolean isReady(boolean roomForSweep) {
    return !progress.sweeping()
        || sweep != null
        || (roomForSweep && reading.outlet().isCommitted(lastBatchBeforeSweep));
  }

  void emitted(long batch) {
    if (lastBatchBeforeSweep == NOT_EMITTED) {
      lastBatchBeforeSweep = batch;
    }
  }

  void changed(List<Change> changes) {

    if (sweep != null) {
      sweep.changed(changes);
    }
  }

  /** Returns how many documents it asked MongoDB for. */
  int step(Batch batch, int limit, long streamTime) {
    begun = true;
    if (!progress.sweeping()) {
      return scan(batch, limit);
    }
    if (sweep == null) {
      sweep = new Sweep(reading, topic);
    }
    return sweep.step(batch, limit, streamTime);
  }

  private int scan(Batch batch, int limit) {
    Page none = new Page(List.of(), true);
    Page page =
        reading.reads().isView(topic.namespace())
            ? none
            : reading.reads().read(topic.namespace(), none, () -> nextPage(limit));
    List<Change> read = page.changes();
    List<Change> kept = read;
    if (!reading.source().snapshotFilters().isEmpty()) {
      // Filtering the scan itself could make one step as long as the collection.
      var matching =
          reading
              .reads()
              .existing(
                  topic.namespace(),
                  read.stream().map(Change::key).toList(),
                  reading.snapshotFilter())
              .documents();
      kept = read.stream().filter(change -> matching.containsKey(change.key())).toList();
    }
    reading.addRead(batch, topic, kept);
    progress = page.isLast() ? progress.allRead() : progress.readUpTo(order.save());
    if (page.isLast()) {
      lastBatchBeforeSweep = NOT_EMITTED;
    }
    return read.size();
  }

  /** A new query each time: a cursor's next batch could be older than the stream's last event. */
  private Page nextPage(int limit) {
    if (highest == null) {
      highest = reading.reads().highest(topic.namespace());
    }
    RawBsonDocument end = highest;
    if (end == null) {
      return new Page(List.of(), true);
    }
    List<Change> changes = below(end, limit);
    if (!changes.isEmpty()) {
      return new Page(changes, false);
    }
    // A range leaves out its upper bound.
    var last = reading.reads().lookUp(topic.namespace(), List.of(Ids.keyOf(end)), Filters.empty());
    order.reopen();
    return new Page(order.advance(List.copyOf(last.orElseThrow().documents().values())), true);
  }

  /** The next documents before an id; none only if none are left. */
  private List<Change> below(RawBsonDocument end, int limit) {
    try (var cursor =
        reading
            .reads()
            .range(topic.namespace(), Filters.empty(), order.reopen(), end)
            .batchSize(limit + 1)
            .cursor()) {
      List<Change> changes = List.of();
      while (changes.isEmpty() && cursor.hasNext()) {
        changes = order.advance(Reads.nextBatch(cursor));
      }
      return changes;
    } catch (MongoServerException e) {
      if (Reads.isEmptyRange(e)) {
        return List.of();
      }
      throw e;
    }
  }

  @Override
  public void close() {
    if (sweep != null) {
      sweep.close();
    }
  }
}
