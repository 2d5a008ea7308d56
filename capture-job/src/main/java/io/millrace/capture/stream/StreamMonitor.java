package io.millrace.capture.stream;

import com.mongodb.MongoException;
import com.mongodb.ReadConcern;
import com.mongodb.client.model.Projections;
import io.millrace.capture.mongo.Mongo;
import io.millrace.runtime.control.Report;
import io.millrace.runtime.metrics.Metric;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.runtime.retry.Timer;
import io.millrace.schemas.names.Namespace;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.LongSupplier;
import org.bson.BsonDocument;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** How far the stream is behind MongoDB, and how far ahead of the oplog's end. */
public final class StreamMonitor {
  private static final Logger LOG = LoggerFactory.getLogger(StreamMonitor.class);

  private static final long LATEST_WRITE_EVERY_MILLIS = 2_000;

  /** An idle shard moves the stream on only every 10 seconds, and can miss one turn. */
  private static final long LATE_MILLIS = 25_000;

  private static final String STALLED =
      "MongoDB has writes that its change stream does not show. A majority of the members, in"
          + " every shard, must be replicating: see rs.status(). If they are, a shard is still"
          + " passing over other writes";

  private final Mongo mongo;
  private final long awaitMillis;
  private final Clock clock;
  private final Timer headroomPeriod = Timer.expired(Duration.ofSeconds(10));
  private final StatusReporter reporter;
  private volatile long freshAtMillis;
  private volatile boolean stalled;

  private long reached;
  private long movedAtMillis;
  private long latestWrite;
  private long latestWriteSeenAtMillis;

  /** An idle stream waits for {@code await} at a time, and that is not lag. */
  public StreamMonitor(Mongo mongo, Duration await, StatusReporter reporter, Clock clock) {
    this.mongo = mongo;
    this.reporter = reporter;
    this.clock = clock;
    awaitMillis = await.toMillis();
    freshAtMillis = clock.millis();
    reporter.of(Report.JOB).gauge(Metric.CAPTURE_LAG, this::lagMillis);
    reporter.alsoStuckWhen(() -> stalled ? Optional.of(STALLED) : Optional.empty());
  }

  /** A collection that is owed a resync is as far behind as the cause of that. */
  void follow(Namespace namespace, LongSupplier owedSinceMillis) {

    reporter
        .of(namespace)
        .gauge(
            Metric.CAPTURE_LAG,
            () -> Math.max(0, clock.millis() - owedSinceMillis.getAsLong()),
            this::lagMillis);
    // A metric that exists only once it counts cannot be told from a scrape that lacks it.
    List.of(Metric.RESYNCING, Metric.MISSING_IMAGES, Metric.DUPLICATE_IDS)
        .forEach(reporter.of(namespace)::number);
  }

  private long lagMillis() {
    return Math.max(0, clock.millis() - freshAtMillis - awaitMillis);
  }

  void polled(List<StreamEvent> events, StreamOffset offset) {
    long now = clock.millis();
    if (offset.clusterTime() != reached) {
      reached = offset.clusterTime();
      movedAtMillis = now;
    }
    boolean late = events.isEmpty() && isLate(now);
    stalled = late && now - movedAtMillis > LATE_MILLIS;
    if (events.isEmpty()) {
      long gapMillis = ((latestWrite >>> 32) - (reached >>> 32)) * 1000;
      freshAtMillis = late || gapMillis > LATE_MILLIS ? latestWriteSeenAtMillis - gapMillis : now;
    } else {
      freshAtMillis = events.get(events.size() - 1).timeMillis() + awaitMillis;
    }
    if (headroomPeriod.resetIfExpired()) {
      measureHeadroom(offset);
    }
  }

  /** An empty answer means either that nothing was written, or that the stream cannot show it. */
  private boolean isLate(long now) {
    if (reached >= latestWrite && now - latestWriteSeenAtMillis > LATEST_WRITE_EVERY_MILLIS) {
      latestWrite = mongo.now();
      latestWriteSeenAtMillis = now;
    }
    return reached < latestWrite && now - latestWriteSeenAtMillis > LATE_MILLIS;
  }

  private void measureHeadroom(StreamOffset offset) {
    try {
      BsonDocument first =
          mongo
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
            .number(Metric.OPLOG_HEADROOM)
            .set((offset.clusterTime() >>> 32) - first.getTimestamp("ts").getTime());
      }
    } catch (MongoException e) {
      // Neither mongos nor a role for one database shows the oplog. The metric is then absent.
      LOG.debug("The oplog cannot be read", e);
    }
  }
}
