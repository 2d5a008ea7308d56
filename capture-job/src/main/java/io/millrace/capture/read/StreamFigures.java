package io.millrace.capture.read;

import com.mongodb.MongoException;
import com.mongodb.ReadConcern;
import com.mongodb.client.model.Projections;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.control.Figure;
import io.millrace.schemas.control.Report;
import io.millrace.schemas.control.Reporter;
import java.util.List;
import org.bson.BsonDocument;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** How far the stream is behind MongoDB, and how far ahead of the oplog's end. */
final class StreamFigures {
  private static final Logger LOG = LoggerFactory.getLogger(StreamFigures.class);
  private static final long OPLOG_EVERY_MILLIS = 10_000;

  private final Reading reading;
  private final Reporter reporter;
  private volatile long freshAtMillis = System.currentTimeMillis();
  private long oplogReadAtMillis;

  StreamFigures(Reading reading) {
    this.reading = reading;
    reporter = reading.attempt().reporter();
  }

  void follow(Namespace namespace) {
    // An idle stream waits this long for an event, and that is not lag.
    long await = reading.source().pollAwait().toMillis();
    reporter
        .of(namespace)
        .gauge(
            Figure.CAPTURE_LAG,
            () -> Math.max(0, System.currentTimeMillis() - freshAtMillis - await));
    // A metric that exists only once it counts cannot be told from a scrape that lacks it.
    List.of(Figure.RESYNCING, Figure.MISSING_IMAGES, Figure.DUPLICATE_IDS)
        .forEach(reporter.of(namespace)::number);
  }

  void polled(List<StreamEvent> events, ChangeStream.Mark mark) {
    long now = System.currentTimeMillis();
    freshAtMillis =
        events.isEmpty()
            ? now
            : events.get(events.size() - 1).timeMillis() + reading.source().pollAwait().toMillis();
    if (now - oplogReadAtMillis > OPLOG_EVERY_MILLIS) {
      oplogReadAtMillis = now;
      measureHeadroom(mark);
    }
  }

  private void measureHeadroom(ChangeStream.Mark mark) {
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
