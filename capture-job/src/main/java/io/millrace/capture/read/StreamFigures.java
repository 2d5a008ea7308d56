package io.millrace.capture.read;

import com.mongodb.MongoException;
import com.mongodb.ReadConcern;
import com.mongodb.client.model.Projections;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.control.Figure;
import io.millrace.schemas.control.Report;
import io.millrace.schemas.control.Reporter;
import java.util.List;
import java.util.Optional;
import java.util.function.LongSupplier;
import org.bson.BsonDocument;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** How far the stream is behind MongoDB, and how far ahead of the oplog's end. */
final class StreamFigures {
  private static final Logger LOG = LoggerFactory.getLogger(StreamFigures.class);
  private static final long OPLOG_EVERY_MILLIS = 10_000;
  private static final long LATEST_WRITE_EVERY_MILLIS = 2_000;

  /** An idle shard moves the stream on only every 10 seconds, and can miss one turn. */
  private static final long LATE_MILLIS = 25_000;

  private static final String STALLED =
      "MongoDB has writes that its change stream does not show. A majority of the members, in"
          + " every shard, must be replicating: see rs.status(). If they are, a shard is still"
          + " passing over other writes";

  private final Reading reading;
  private final Reporter reporter;
  private volatile long freshAtMillis = System.currentTimeMillis();
  private volatile boolean stalled;
  private long oplogReadAtMillis;
  private long reached;
  private long movedAtMillis;
  private long latestWrite;
  private long latestWriteSeenAtMillis;

  StreamFigures(Reading reading) {
    this.reading = reading;
    reporter = reading.attempt().reporter();
    reporter.alsoStuckWhen(() -> stalled ? Optional.of(STALLED) : Optional.empty());
  }

  /** A collection that is owed a resync is as far behind as the cause of that. */
  void follow(Namespace namespace, LongSupplier owedSinceMillis) {
    // An idle stream waits this long for an event, and that is not lag.
    long await = reading.source().pollAwait().toMillis();
    reporter
        .of(namespace)
        .gauge(
            Figure.CAPTURE_LAG,
            () ->
                Math.max(
                    0,
                    System.currentTimeMillis()
                        - Math.min(freshAtMillis + await, owedSinceMillis.getAsLong())));
    // A metric that exists only once it counts cannot be told from a scrape that lacks it.
    List.of(Figure.RESYNCING, Figure.MISSING_IMAGES, Figure.DUPLICATE_IDS)
        .forEach(reporter.of(namespace)::number);
  }

  void polled(List<StreamEvent> events, Mark mark) {
    long now = System.currentTimeMillis();
    if (mark.clusterTime() != reached) {
      reached = mark.clusterTime();
      movedAtMillis = now;
    }
    boolean late = events.isEmpty() && isLate(now);
    stalled = late && now - movedAtMillis > LATE_MILLIS;
    if (events.isEmpty()) {
      long gapMillis = ((latestWrite >>> 32) - (reached >>> 32)) * 1000;
      freshAtMillis = late || gapMillis > LATE_MILLIS ? latestWriteSeenAtMillis - gapMillis : now;
    } else {
      freshAtMillis =
          events.get(events.size() - 1).timeMillis() + reading.source().pollAwait().toMillis();
    }
    if (now - oplogReadAtMillis > OPLOG_EVERY_MILLIS) {
      oplogReadAtMillis = now;
      measureHeadroom(mark);
    }
  }

  /** An empty answer means either that nothing was written, or that the stream cannot show it. */
  private boolean isLate(long now) {
    if (reached >= latestWrite && now - latestWriteSeenAtMillis > LATEST_WRITE_EVERY_MILLIS) {
      latestWrite = reading.mongo().now();
      latestWriteSeenAtMillis = now;
    }
    return reached < latestWrite && now - latestWriteSeenAtMillis > LATE_MILLIS;
  }

  private void measureHeadroom(Mark mark) {
    try {
      BsonDocument first =
          reading
              .mongo()
              .client()
              .getDatabase("local")
              .getCollection("oplog.rs", BsonDocument.class)
              .withReadConcern(ReadConcern.LOCAL)
              .find()
              .projection(Projections.include("ts"))
              .first();
      if (first != null) {
        reporter
            .of(Report.JOB)
            .number(Figure.OPLOG_HEADROOM)
            .set((mark.clusterTime() >>> 32) - first.getTimestamp("ts").getTime());
      }
    } catch (MongoException e) {
      // Neither mongos nor a role for one database shows the oplog. The figure is then absent.
      LOG.debug("The oplog cannot be read", e);
    }
  }
}
