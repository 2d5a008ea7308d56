package io.millrace.capture.read;

import com.mongodb.client.MongoCursor;
import io.millrace.capture.mongo.Reads;
import io.millrace.schemas.control.Entries;
import io.millrace.schemas.control.TopicEntry;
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

  private final Reading reading;
  private final Chunk chunk;
  private final IdOrder order;
  private @Nullable MongoCursor<RawBsonDocument> cursor;
  private long openedAtNanos;
  private boolean ended;

  private ChunkScan(Reading reading, Chunk chunk, @Nullable String lastId) {
    this.reading = reading;
    this.chunk = chunk;
    order = new IdOrder(reading, chunk.namespace(), lastId);
  }

  public static void read(Reading reading, Chunk chunk) {
    Chunk.Progress progress = reading.committed().chunks().get(chunk.name());
    if (progress == null || !progress.done()) {
      new ChunkScan(reading, chunk, progress == null ? null : progress.lastId()).run();
    }
  }

  private void run() {
    String run = reading.committed().position().run();
    boolean selected = reading.source().selection().includes(chunk.namespace());
    if (selected && !reading.reads().isView(chunk.namespace())) {
      TopicEntry topic =
          reading.attempt().control().get(Entries.TOPICS, chunk.namespace()).orElseThrow();
      for (List<RawBsonDocument> documents = next(); !documents.isEmpty(); documents = next()) {
        Batch batch = reading.newBatch();
        reading.addRead(batch, topic, order.advance(documents));
        batch.note(
            Chunk.PROGRESS, chunk.name(), new Chunk.Progress(run, order.save(), false, null));
        reading.outlet().emit(batch);
      }
    }
    Batch end = reading.newBatch();
    end.note(
        Chunk.PROGRESS,
        chunk.name(),
        new Chunk.Progress(run, null, true, selected ? null : chunk.namespace()));
    reading.outlet().emit(end);
  }

  private List<RawBsonDocument> next() {
    if (ended) {
      return List.of();
    }
    return reading
        .reads()
        .read(
            chunk.namespace(),
            List.of(),
            () -> {
              MongoCursor<RawBsonDocument> used = cursor;
              // After a failure the next try starts a new cursor.
              cursor = null;
              if (used != null) {
                List<RawBsonDocument> documents =
                    isCursorFresh() ? Reads.nextBatch(used) : List.of();
                // Judged afterwards, since the time can pass during the call.
                if (isCursorFresh()) {
                  cursor = used;
                  return documents;
                }
                used.close();
              }
              openedAtNanos = System.nanoTime();
              MongoCursor<RawBsonDocument> open = open();
              List<RawBsonDocument> documents = Reads.nextBatch(open);
              // The last document again is no progress, and this cursor may get no other turn.
              if (documents.size() == 1 && used != null) {
                documents.addAll(Reads.nextBatch(open));
              }
              cursor = open;
              ended = open.getServerCursor() == null;
              return documents;
            });
  }

  private boolean isCursorFresh() {
    return System.nanoTime() - openedAtNanos < MAX_CURSOR_AGE.toNanos();
  }

  private MongoCursor<RawBsonDocument> open() {
    RawBsonDocument last = order.reopen();
    return reading
        .reads()
        .range(
            chunk.namespace(),
            reading.snapshotFilter(),
            last == null ? chunk.min() : last,
            chunk.max())
        .batchSize(reading.source().batchSize())
        .cursor();
  }
}
