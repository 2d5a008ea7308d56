package io.millrace.capture.stream;

import com.mongodb.MongoServerException;
import com.mongodb.MongoSocketReadTimeoutException;
import com.mongodb.ServerCursor;
import com.mongodb.client.MongoChangeStreamCursor;
import com.mongodb.client.model.changestream.FullDocument;
import com.mongodb.client.model.changestream.FullDocumentBeforeChange;
import io.millrace.capture.mongo.Mongo;
import io.millrace.capture.mongo.Oplog;
import io.millrace.runtime.config.SourceSettings;
import io.millrace.runtime.control.Position;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.bson.BsonDocument;
import org.bson.BsonTimestamp;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The change stream as batches of whole events, resumed across every failure but lost history. */
final class ChangeStream implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ChangeStream.class);
  private static final int TOO_LARGE = 10334;

  /** Why the stream cannot go on from where it was. */
  enum Break {
    /** The oplog has rolled, or a shard has been removed. */
    HISTORY_LOST,
    /** An event that it has had is no longer part of MongoDB's history. */
    WENT_BACK
  }

  /** One answer. After a break it has no events, and its end is the present. */
  record Poll(List<StreamEvent> events, StreamOffset end, @Nullable Break broken) {}

  private final Mongo mongo;
  private final SourceSettings source;
  private final ResumeFilter resume;
  private final StreamEvent.NameCache names = new StreamEvent.NameCache();
  private StreamOptions options;

  /**
   * MongoDB is silent while it passes over what the filter leaves out, however long that takes. So
   * after each time-out the stream is read through a connection with a longer one, until it has
   * caught up.
   */
  private @Nullable Mongo slow;

  private Duration await = Duration.ZERO;
  private StreamEvent partial = new StreamEvent();
  private boolean inMidEvent;
  private @Nullable MongoChangeStreamCursor<RawBsonDocument> cursor;

  ChangeStream(Mongo mongo, SourceSettings source, Position start) {
    this.mongo = mongo;
    this.source = source;
    resume = new ResumeFilter(start);
    int[] version =
        mongo.ask("buildInfo").getArray("versionArray").stream()
            .mapToInt(part -> part.asNumber().intValue())
            .toArray();
    options = StreamOptions.forServer(version[0], version[1], version[2]);
  }

  /** The next events, or none if there have been none for {@code longest}. */
  Poll poll(Duration longest) {
    Poll poll = pollOnce(longest);
    // A position that was saved now would have a restart repeat events.
    while (resume.isBeforeItsStart()) {
      poll = pollOnce(longest);
    }
    return poll;
  }

  private Poll pollOnce(Duration longest) {
    if (!longest.equals(await) && !inMidEvent) {
      await = longest;
      closeCursor();
    }
    return mongo.call(
        () -> {
          try {
            StreamOffset before = resume.offset();
            Poll poll = read();
            if (slow != null
                && poll.events().isEmpty()
                && !inMidEvent
                && !resume.offset().equals(before)) {
              close();
            }
            return poll;
          } catch (MongoServerException e) {
            closeCursor();
            return recover(e);
          } catch (MongoSocketReadTimeoutException e) {
            Mongo next = (slow == null ? mongo : slow).withDoubleTimeout();
            close();
            slow = next;
            throw e;
          } catch (RuntimeException e) {
            closeCursor();
            throw e;
          }
        });
  }

  private Poll read() {
    Oplog oplog = new Oplog((slow == null ? mongo : slow).client(), source.selection());
    boolean reconnected = cursor == null;
    if (cursor == null) {
      cursor = open(oplog);
      resume.cursorOpened();
    }
    MongoChangeStreamCursor<RawBsonDocument> open = cursor;
    ServerCursor before = open.getServerCursor();
    RawBsonDocument next = open.tryNext();
    ServerCursor now = open.getServerCursor();
    // The driver also reconnects by itself, which shows only in the cursor's id.
    reconnected |= !Objects.equals(before, now);
    long lastEvent = resume.offset().lastEvent();
    if (reconnected && lastEvent != 0 && oplog.hasUndone(lastEvent)) {
      return restart(Break.WENT_BACK);
    }
    List<StreamEvent> events = new ArrayList<>();
    for (; next != null; next = open.available() > 0 ? open.next() : null) {
      partial.absorb(next, names);
      inMidEvent = !partial.isWhole();
      if (!inMidEvent) {
        events.add(partial);
        partial = new StreamEvent();
      }
    }
    BsonDocument token = open.getResumeToken();
    List<StreamEvent> fresh = resume.accept(events, token);
    if (now == null) {
      closeCursor();
    } else if (token != null && !inMidEvent) {
      resume.reached(Mongo.clusterTimeOf(token));
    }
    return new Poll(fresh, resume.offset(), null);
  }

  private Poll recover(MongoServerException failure) {
    if (Oplog.isHistoryLost(failure)) {
      return restart(Break.HISTORY_LOST);
    }
    StreamOptions next =
        options
            .afterTooLarge()
            .filter(unused -> failure.getCode() == TOO_LARGE)
            .orElseThrow(() -> failure);
    if (options.images() && !next.images()) {
      LOG.warn("An event is too large for this MongoDB to send with its images; using look-ups");
    }
    options = next;
    return new Poll(List.of(), resume.offset(), null);
  }

  private Poll restart(Break cause) {
    closeCursor();
    resume.skipPast(mongo.now());
    return new Poll(List.of(), resume.offset(), cause);
  }

  private MongoChangeStreamCursor<RawBsonDocument> open(Oplog oplog) {
    return oplog.widest(
        options.stages(source.selection()),
        stream -> {
          stream.batchSize(source.pollBatchSize());
          stream.maxAwaitTime(Math.max(1, await.toMillis()), TimeUnit.MILLISECONDS);
          if (options.images()) {
            stream.fullDocument(FullDocument.WHEN_AVAILABLE);
            stream.fullDocumentBeforeChange(FullDocumentBeforeChange.WHEN_AVAILABLE);
          }
          stream.startAtOperationTime(new BsonTimestamp(resume.offset().clusterTime()));
          return (MongoChangeStreamCursor<RawBsonDocument>)
              stream.withDocumentClass(RawBsonDocument.class).cursor();
        });
  }

  @Override
  public void close() {
    try (Mongo unused = slow) {
      slow = null;
      closeCursor();
    }
  }

  private void closeCursor() {
    partial = new StreamEvent();
    inMidEvent = false;
    if (cursor != null) {
      cursor.close();
      cursor = null;
    }
  }
}
