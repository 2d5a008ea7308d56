package io.millrace.capture.read;

import com.mongodb.MongoServerException;
import com.mongodb.MongoSocketReadTimeoutException;
import com.mongodb.ServerCursor;
import com.mongodb.client.MongoChangeStreamCursor;
import com.mongodb.client.model.Aggregates;
import com.mongodb.client.model.Projections;
import com.mongodb.client.model.changestream.FullDocument;
import com.mongodb.client.model.changestream.FullDocumentBeforeChange;
import io.millrace.capture.mongo.Mongo;
import io.millrace.capture.mongo.Oplog;
import io.millrace.schemas.control.Position;
import io.millrace.schemas.pipeline.SourceSettings;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonTimestamp;
import org.bson.RawBsonDocument;
import org.bson.conversions.Bson;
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
  record Poll(List<StreamEvent> events, Mark end, @Nullable Break broken) {}

  private final Mongo mongo;
  private final SourceSettings source;
  private final boolean splitsLargeEvents;
  private final StreamEvent.Names names = new StreamEvent.Names();
  private boolean images;

  /** Set once an event has been too large, since guarding against that slows every event. */
  private boolean largeEvents;

  /**
   * MongoDB is silent while it passes over what the filter leaves out, however long that takes. So
   * after each time-out the stream is read through a more patient connection, until it has caught
   * up.
   */
  private @Nullable Mongo patient;

  private Mark mark;
  private Duration await = Duration.ZERO;
  private StreamEvent partial = new StreamEvent();
  private boolean inMidEvent;
  private @Nullable MongoChangeStreamCursor<RawBsonDocument> cursor;

  /** By collection, how many events of the mark's time this cursor has yet to give again. */
  private final Map<String, Integer> repeats = new HashMap<>();

  /** A position of format 1, until the stream has passed it. Tokens sort as their events do. */
  private @Nullable BsonString storedToken;

  ChangeStream(Mongo mongo, SourceSettings source, Position start) {
    this.mongo = mongo;
    this.source = source;
    mark = Mark.of(start);
    String token = start.token();
    storedToken = token == null ? null : BsonDocument.parse(token).getString("_data");
    int[] version =
        mongo.ask("buildInfo").getArray("versionArray").stream()
            .mapToInt(part -> part.asNumber().intValue())
            .toArray();
    images = version[0] >= 6;
    splitsLargeEvents = version[0] >= 7 || (version[0] == 6 && version[1] == 0 && version[2] >= 9);
  }

  /** Whether the marks are still short of the position that the stream was started from. */
  boolean isBeforeItsStart() {
    return storedToken != null;
  }

  /** The next events, or none if there have been none for {@code longest}. */
  Poll poll(Duration longest) {
    if (!longest.equals(await) && !inMidEvent) {
      await = longest;
      closeCursor();
    }
    return mongo.call(
        () -> {
          try {
            Mark before = mark;
            Poll poll = read();
            if (patient != null && poll.events().isEmpty() && !inMidEvent && !mark.equals(before)) {
              close();
            }
            return poll;
          } catch (MongoServerException e) {
            closeCursor();
            return recover(e);
          } catch (MongoSocketReadTimeoutException e) {
            Mongo next = (patient == null ? mongo : patient).twiceAsPatient();
            close();
            patient = next;
            throw e;
          } catch (RuntimeException e) {
            closeCursor();
            throw e;
          }
        });
  }

  private Poll read() {
    Oplog oplog = new Oplog((patient == null ? mongo : patient).client(), source.selection());
    boolean reconnected = cursor == null;
    if (cursor == null) {
      cursor = open(oplog);
      repeats.clear();
      repeats.putAll(mark.emitted());
    }
    MongoChangeStreamCursor<RawBsonDocument> open = cursor;
    ServerCursor before = open.getServerCursor();
    RawBsonDocument next = open.tryNext();
    ServerCursor now = open.getServerCursor();
    // The driver also reconnects by itself, which shows only in the cursor's id.
    reconnected |= !Objects.equals(before, now);
    if (reconnected && mark.lastEvent() != 0 && oplog.hasUndone(mark.lastEvent())) {
      return restart(Break.WENT_BACK);
    }
    List<StreamEvent> events = new ArrayList<>();
    for (; next != null; next = open.available() > 0 ? open.next() : null) {
      partial.absorb(next, names);
      inMidEvent = !partial.isWhole();
      if (!inMidEvent) {
        if (isNew(partial)) {
          events.add(partial);
        }
        partial = new StreamEvent();
      }
    }
    mark = mark.past(events);
    BsonDocument token = open.getResumeToken();
    if (storedToken != null
        && token != null
        && token.getString("_data").compareTo(storedToken) >= 0) {
      storedToken = null;
    }
    if (now == null) {
      closeCursor();
    } else if (token != null && !inMidEvent) {
      mark = mark.reaching(Mongo.clusterTimeOf(token));
    }
    return new Poll(events, mark, null);
  }

  private boolean isNew(StreamEvent event) {
    if (storedToken != null && event.token().getString("_data").compareTo(storedToken) <= 0) {
      // Counted, so that the next position stands for the token.
      mark = isRepeat(event) ? mark : mark.past(List.of(event));
      return false;
    }
    storedToken = null;
    return !isRepeat(event);
  }

  private boolean isRepeat(StreamEvent event) {
    if (repeats.isEmpty()) {
      return false;
    }
    if (event.clusterTime() != mark.clusterTime()) {
      repeats.clear();
      return false;
    }
    return repeats.merge(event.namespace().toString(), -1, Integer::sum) >= 0;
  }

  private Poll recover(MongoServerException failure) {
    int code = failure.getCode();
    if (Oplog.isHistoryLost(failure)) {
      return restart(Break.HISTORY_LOST);
    } else if (code == TOO_LARGE && !largeEvents) {
      largeEvents = true;
    } else if (code == TOO_LARGE && images) {
      LOG.warn("An event is too large for this MongoDB to send with its images; using look-ups");
      images = false;
    } else {
      throw failure;
    }
    return new Poll(List.of(), mark, null);
  }

  private Poll restart(Break cause) {
    closeCursor();
    storedToken = null;
    mark = Mark.after(mongo.now());
    return new Poll(List.of(), mark, cause);
  }

  private MongoChangeStreamCursor<RawBsonDocument> open(Oplog oplog) {
    List<Bson> stages = new ArrayList<>();
    stages.add(Aggregates.match(StreamFilter.of(source.selection())));
    if (largeEvents) {
      stages.add(Aggregates.project(Projections.exclude("updateDescription")));
    }
    if (largeEvents && splitsLargeEvents) {
      stages.add(new BsonDocument("$changeStreamSplitLargeEvent", new BsonDocument()));
    }
    return oplog.widest(
        stages,
        stream -> {
          stream.batchSize(source.pollBatchSize());
          stream.maxAwaitTime(Math.max(1, await.toMillis()), TimeUnit.MILLISECONDS);
          if (images) {
            stream.fullDocument(FullDocument.WHEN_AVAILABLE);
            stream.fullDocumentBeforeChange(FullDocumentBeforeChange.WHEN_AVAILABLE);
          }
          stream.startAtOperationTime(new BsonTimestamp(mark.clusterTime()));
          return (MongoChangeStreamCursor<RawBsonDocument>)
              stream.withDocumentClass(RawBsonDocument.class).cursor();
        });
  }

  @Override
  public void close() {
    try (Mongo unused = patient) {
      patient = null;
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
