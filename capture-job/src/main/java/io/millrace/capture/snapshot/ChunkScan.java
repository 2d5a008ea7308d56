package io.millrace.capture.snapshot;

import com.mongodb.client.MongoCursor;
import io.millrace.capture.change.BatchOutput;
import io.millrace.capture.change.ChangeBatch;
import io.millrace.capture.change.ChunkProgress;
import io.millrace.capture.mongo.CausalReader;
import io.millrace.runtime.config.SourceSettings;
import io.millrace.runtime.control.TopicCatalog;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.retry.Timer;
import java.time.Duration;
import java.util.List;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/**
 * Reads one chunk of the snapshot, from where its last commit ended. There is no backfill: the
 * stream starts from before the first scan and lands after the last, so each key ends right.
 */
public final class ChunkScan {
  /**
   * A cursor keeps to the shards' ranges as they were when it was opened, and a secondary deletes a
   * range that has moved away from under it. By default that is 15 minutes after the move.
   */
  private static final Duration MAX_CURSOR_AGE = Duration.ofSeconds(10);

  private final SourceSettings source;
  private final CausalReader reader;
  private final SnapshotEmitter emitter;
  private final Chunk chunk;
  private final ScanPosition position;
  private final Timer cursorAge = Timer.start(MAX_CURSOR_AGE);
  private @Nullable MongoCursor<RawBsonDocument> cursor;
  private boolean ended;

  /** {@code lastId} is where an earlier scan of the chunk has come to. */
  public ChunkScan(
      SourceSettings source,
      CausalReader reader,
      SnapshotEmitter emitter,
      Chunk chunk,
      @Nullable String lastId) {
    this.source = source;
    this.reader = reader;
    this.emitter = emitter;
    this.chunk = chunk;
    position = emitter.position(chunk.namespace(), lastId);
  }

  public void run(String run, TopicCatalog topics, BatchOutput output) {
    boolean selected = source.selection().includes(chunk.namespace());
    // A collection that is held gets a resync instead, and one that was removed has gone.
    TopicEntry topic =
        topics.isRefused(chunk.namespace()) ? null : topics.find(chunk.namespace()).orElse(null);
    if (selected && topic != null && !reader.isView(chunk.namespace())) {
      for (List<RawBsonDocument> documents = next(); !documents.isEmpty(); documents = next()) {
        ChangeBatch batch = output.newBatch();
        emitter.add(batch, topic, position.advance(documents));
        batch.put(
            ChunkProgress.ENTRIES,
            chunk.name(),
            new ChunkProgress(run, position.save(), false, null));
        output.emit(batch);
      }
    }
    ChangeBatch end = output.newBatch();
    end.put(
        ChunkProgress.ENTRIES,
        chunk.name(),
        new ChunkProgress(run, null, true, selected ? null : chunk.namespace()));
    output.emit(end);
  }

  private List<RawBsonDocument> next() {
    if (ended) {
      return List.of();
    }
    return reader.read(
        chunk.namespace(),
        List.of(),
        () -> {
          MongoCursor<RawBsonDocument> used = cursor;
          // After a failure the next try starts a new cursor.
          cursor = null;
          if (used != null) {
            List<RawBsonDocument> documents =
                cursorAge.isExpired() ? List.of() : CausalReader.nextBatch(used);
            // Judged afterwards, since the time can pass during the call.
            if (!cursorAge.isExpired()) {
              cursor = used;
              return documents;
            }
            used.close();
          }
          cursorAge.reset();
          MongoCursor<RawBsonDocument> open = open();
          List<RawBsonDocument> documents = CausalReader.nextBatch(open);
          // The last document again is no progress, and this cursor may get no other turn.
          if (documents.size() == 1 && used != null) {
            documents.addAll(CausalReader.nextBatch(open));
          }
          cursor = open;
          ended = open.getServerCursor() == null;
          return documents;
        });
  }

  private MongoCursor<RawBsonDocument> open() {
    RawBsonDocument last = position.reopen();
    return reader
        .range(
            chunk.namespace(),
            CausalReader.snapshotFilter(source),
            last == null ? chunk.min() : last,
            chunk.max())
        .batchSize(source.batchSize())
        .cursor();
  }
}
