package io.millrace.capture.resync;

import com.mongodb.client.model.Filters;
import io.millrace.capture.change.Change;
import io.millrace.capture.change.ChangeBatch;
import io.millrace.capture.mask.Mask;
import io.millrace.capture.mongo.CausalReader;
import io.millrace.capture.snapshot.SnapshotEmitter;
import io.millrace.runtime.config.SourceSettings;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.event.Op;
import java.time.Clock;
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
final class DeletePhase implements AutoCloseable {
  /** Past this many, a document that the stream has deleted may get a second delete. */
  private static final int MAX_REMEMBERED_DELETES = 100_000;

  private final SourceSettings source;
  private final CausalReader reader;
  private final SnapshotEmitter emitter;
  private final Clock clock;
  private final TopicEntry topic;
  private final LiveRecords live;
  private final Set<DocumentKey> deletedByStream = new HashSet<>();

  /** Found gone at {@code goneAt}, and held until the stream has passed that time. */
  private final Map<DocumentKey, byte[]> gone = new LinkedHashMap<>();

  private long goneAt;

  /** Found, but passed over by the scan because of the snapshot filter. */
  private final List<DocumentKey> unread = new ArrayList<>();

  DeletePhase(
      SourceSettings source,
      CausalReader reader,
      SnapshotEmitter emitter,
      Clock clock,
      TopicEntry topic,
      LiveRecords live) {
    this.source = source;
    this.reader = reader;
    this.emitter = emitter;
    this.clock = clock;
    this.topic = topic;
    this.live = live;
  }

  boolean isFinished() {
    return gone.isEmpty() && unread.isEmpty() && live.isAtEnd();
  }

  /** A key that the stream has changed is right already. */
  void changed(List<Change> changes) {
    for (Change change : changes) {
      gone.remove(change.key());
      if (change.op() == Op.DELETE && deletedByStream.size() < MAX_REMEMBERED_DELETES) {
        deletedByStream.add(change.key());
      }
    }
  }

  /** Returns how many keys it looked up. */
  int step(ChangeBatch batch, int limit, long streamTime) {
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

    Set<DocumentKey> found =
        reader.existing(topic.namespace(), window.keySet(), Filters.empty()).documents().keySet();
    goneAt = reader.time();
    gone.putAll(window);
    gone.keySet().removeAll(found);
    if (!source.snapshotFilters().isEmpty()) {
      unread.addAll(
          reader
              .existing(topic.namespace(), found, Filters.nor(CausalReader.snapshotFilter(source)))
              .documents()
              .keySet());
    }
    return window.size();
  }

  private void delete(ChangeBatch batch) {
    long now = clock.millis();
    List<Change> deletes = new ArrayList<>();
    gone.forEach(
        (key, last) ->
            deletes.add(new Change(Op.DELETE, key, null, live.document(last), goneAt, now)));
    // These images come from the topic, so they are masked already.
    batch.add(topic, deletes, Mask.of(List.of(), List.of()));
    gone.clear();
  }

  private int reread(ChangeBatch batch) {
    int count =
        CausalReader.takeWhatFits(
            unread,
            keys -> {
              Optional<CausalReader.Found> found =
                  reader.lookUp(topic.namespace(), keys, Filters.empty());
              found.ifPresent(it -> emitter.add(batch, topic, it.documents().entrySet()));
              return found.isPresent();
            });
    unread.subList(0, count).clear();
    return count;
  }

  @Override
  public void close() {
    live.close();
  }
}
