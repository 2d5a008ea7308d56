package io.millrace.capture.mongo;

import com.mongodb.MongoServerException;
import com.mongodb.client.ChangeStreamIterable;
import com.mongodb.client.MongoChangeStreamCursor;
import com.mongodb.client.MongoClient;
import com.mongodb.client.model.Aggregates;
import com.mongodb.client.model.Filters;
import com.mongodb.client.model.Projections;
import io.millrace.runtime.config.Selection;
import io.millrace.runtime.retry.Timer;
import io.millrace.runtime.retry.UnavailableException;
import io.millrace.schemas.names.Namespace;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.bson.BsonDocument;
import org.bson.BsonTimestamp;
import org.bson.RawBsonDocument;
import org.bson.conversions.Bson;

/**
 * Looks at stretches of MongoDB's history through short-lived change streams, which need no right
 * to the oplog itself. A user who may watch only the selected database sees that one's events. Each
 * call is one attempt.
 */
public record Oplog(MongoClient client, Selection selection) {
  /**
   * ShardNotFound, CappedPositionLost, InvalidResumeToken, ChangeStreamFatalError,
   * ChangeStreamHistoryLost, and the codes that 4.2 has for the last two.
   */
  private static final Set<Integer> LOST = Set.of(70, 136, 260, 280, 286, 40576, 40585, 40615);

  private static final Duration SEARCH_LIMIT = Duration.ofSeconds(30);
  private static final Duration NO_LIMIT = Duration.ofNanos(Long.MAX_VALUE);

  /** Whether a stream that has failed so can never go on from where it was. */
  public static boolean isHistoryLost(MongoServerException failure) {
    return LOST.contains(failure.getCode())
        || failure.hasErrorLabel("NonResumableChangeStreamError");
  }

  /**
   * Whether an event that was once seen has been undone, as by a restore. One that has only left
   * the oplog's old end is still part of the data.
   */
  public boolean hasUndone(long eventTime) {
    return unlessLost(
            () -> !firstEvent(eventTime, eventTime + 1).equals(OptionalLong.of(eventTime)))
        .orElse(false);
  }

  /** The cluster time of an event in the last second that has any, between two times; or 0. */
  public long lastEvent(long from, long until) {
    Timer search = Timer.start(SEARCH_LIMIT);
    long found = 0;
    long low = from >>> 32;
    long high = until >>> 32;
    while (low <= high && !search.isExpired()) {
      long middle = (low + high) / 2;
      long end = Math.min(until, (high + 1) << 32);
      Optional<OptionalLong> event = unlessLost(() -> firstEvent(middle << 32, end));
      if (event.isEmpty()) {
        low = middle + 1;
      } else if (event.get().isEmpty()) {
        high = middle - 1;
      } else {
        found = Math.max(found, event.get().getAsLong());
        low = (event.get().getAsLong() >>> 32) + 1;
      }
    }
    return found;
  }

  Optional<List<CatalogEvent>> catalogEvents(long from, long until) {
    // Any later event ends the look, which would otherwise go on to the oplog's end.
    Bson wanted =
        Filters.or(
            Filters.in("operationType", "drop", "rename", "invalidate"),
            Filters.gt("clusterTime", new BsonTimestamp(until)));
    return unlessLost(
        () -> {
          List<CatalogEvent> found = new ArrayList<>();
          // A dropped database ends its stream, and the next starts just after that.
          for (long next = from; next <= until; ) {
            OptionalLong ended =
                read(
                    wanted,
                    next,
                    until,
                    event -> event.containsKey("ns") && found.add(catalogEvent(event)));
            next = ended.orElse(until) + 1;
          }
          return found;
        });
  }

  private OptionalLong firstEvent(long from, long until) {
    return read(Filters.empty(), from, until, event -> false);
  }

  private OptionalLong read(Bson filter, long from, long until, Predicate<BsonDocument> take) {
    List<Bson> stages =
        List.of(
            Aggregates.match(filter),
            Aggregates.project(Projections.include("clusterTime", "ns", "to")));
    return widest(stages, stream -> drain(stream.batchSize(1), from, until, NO_LIMIT, take));
  }

  /**
   * Hands over the events between two cluster times, for as long as they are taken.
   *
   * @param silence how long the stream may give no event while it is short of {@code until}
   * @return the time of the event that was not taken, if one was not
   */
  public static OptionalLong drain(
      ChangeStreamIterable<?> stream,
      long from,
      long until,
      Duration silence,
      Predicate<BsonDocument> take) {
    stream.startAtOperationTime(new BsonTimestamp(from)).maxAwaitTime(20, TimeUnit.MILLISECONDS);
    try (var events =
        (MongoChangeStreamCursor<RawBsonDocument>)
            stream.withDocumentClass(RawBsonDocument.class).cursor()) {
      Timer sinceEvent = Timer.start(silence);
      for (long reached = 0; reached < until; ) {
        if (sinceEvent.isExpired()) {
          throw new UnavailableException("the change stream does not advance");
        }
        BsonDocument event = events.tryNext();
        BsonDocument token = events.getResumeToken();
        if (event == null) {
          reached = token == null ? reached : Mongo.clusterTimeOf(token);
        } else if (timeOf(event) > until) {
          break;
        } else if (!take.test(event)) {
          return OptionalLong.of(timeOf(event));
        } else {
          sinceEvent.reset();
        }
      }
    }
    return OptionalLong.empty();
  }

  /** Opens the deployment's stream, which is never invalidated, or else the one database's. */
  public <T> T widest(List<Bson> stages, Function<ChangeStreamIterable<?>, T> open) {
    try {
      return open.apply(client.watch(stages));
    } catch (MongoServerException e) {
      Optional<String> only = selection.onlyDatabase();
      if (e.getCode() != Mongo.UNAUTHORIZED || only.isEmpty()) {
        throw e;
      }
      return open.apply(client.getDatabase(only.get()).watch(stages));
    }
  }

  private static <T> Optional<T> unlessLost(Supplier<T> look) {
    try {
      return Optional.of(look.get());
    } catch (MongoServerException e) {
      if (isHistoryLost(e)) {
        return Optional.empty();
      }
      throw e;
    }
  }

  private static long timeOf(BsonDocument event) {
    return event.getTimestamp("clusterTime").getValue();
  }

  private static CatalogEvent catalogEvent(BsonDocument event) {
    return new CatalogEvent(
        nameIn(event.getDocument("ns")),
        event.containsKey("to") ? nameIn(event.getDocument("to")) : null,
        timeOf(event));
  }

  private static Namespace nameIn(BsonDocument name) {
    return new Namespace(name.getString("db").getValue(), name.getString("coll").getValue());
  }
}
