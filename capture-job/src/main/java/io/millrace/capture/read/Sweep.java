package io.millrace.capture.read;

import com.mongodb.client.model.Filters;
import io.millrace.capture.mongo.Reads;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.event.Op;
import io.millrace.schemas.mask.Mask;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Emits a delete for each key that is live in a topic and gone from MongoDB. Its deletes are its
 * progress: after a crash it reads the topic again and finds only what is left.
 */
final class Sweep implements AutoCloseable {
  /** Past this many, a document that the stream has deleted may get a second delete. */
  private static final int MAX_REMEMBERED_DELETES = 100_000;

  private final Reading reading;
  private final TopicEntry topic;
  private final LiveRecords live;
  private final Set<DocumentKey> deletedByStream = new HashSet<>();

  /** Found gone at {@code goneAt}, and held until the stream has had its say up to then. */
  private final Map<DocumentKey, byte[]> gone = new LinkedHashMap<>();

  private long goneAt;

  /** Found, but passed over by the scan because of the snapshot filter. */
  private final List<DocumentKey> unread = new ArrayList<>();

  Sweep(Reading reading, TopicEntry topic) {
    this.reading = reading;
    this.topic = topic;
    live = new LiveRecords(reading.attempt(), topic);
  }

  boolean isFinished() {
    return gone.isEmpty() && unread.isEmpty() && live.isAtEnd();
  }

  /** A key that the stream has spoken of is right without the sweep. */
  void changed(List<Change> changes) {
    for (Change change : changes) {
      gone.remove(change.key());
      if (change.op() == Op.DELETE && deletedByStream.size() < MAX_REMEMBERED_DELETES) {
        deletedByStream.add(change.key());
      }
    }
  }

  /** Returns how many keys it looked up. */
  int step(Batch batch, int limit, long streamTime) {
    if (!unread.isEmpty()) {
      return reread(batch);
    }
    if (!gone.isEmpty()) {
      if (streamTime < goneAt) {
        return 0;
      }
      delete(batch);
    }
    Map<DocumentKey, byte[]> window = live.next(limit);
    window.keySet().removeAll(deletedByStream);
    Reads reads = reading.reads();
    Set<DocumentKey> found =
        reads.existing(topic.namespace(), window.keySet(), Filters.empty()).documents().keySet();
    goneAt = reads.time();
    gone.putAll(window);
    gone.keySet().removeAll(found);
    if (!reading.source().snapshotFilters().isEmpty()) {
      unread.addAll(
          reads
              .existing(topic.namespace(), found, Filters.nor(reading.snapshotFilter()))
              .documents()
              .keySet());
    }
    return window.size();
  }

  private void delete(Batch batch) {
    long now = System.currentTimeMillis();
    List<Change> deletes = new ArrayList<>();
    gone.forEach(
        (key, last) ->
            deletes.add(new Change(Op.DELETE, key, null, live.document(last), goneAt, now)));
    // These images come from the topic, so they are masked already.
    batch.add(topic, deletes, Mask.of(List.of(), List.of()));
    gone.clear();
  }

  private int reread(Batch batch) {
    Namespace namespace = topic.namespace();
    for (int count = unread.size(); ; count = Math.max(1, count / 8)) {
      List<DocumentKey> keys = unread.subList(0, count);
      Optional<Reads.Found> found = reading.reads().lookUp(namespace, keys, Filters.empty());
      if (found.isPresent()) {
        long clusterTime = reading.reads().time();
        long now = System.currentTimeMillis();
        reading.addRead(
            batch,
            topic,
            found.get().documents().entrySet().stream()
                .map(entry -> Change.read(entry.getKey(), entry.getValue(), clusterTime, now))
                .toList());
        keys.clear();
        return count;
      }
    }
  }

  @Override
  public void close() {
    live.close();
  }
}
