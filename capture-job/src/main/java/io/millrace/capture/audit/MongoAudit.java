package io.millrace.capture.audit;

import com.mongodb.MongoSocketReadTimeoutException;
import io.millrace.capture.lease.Owner;
import io.millrace.capture.mongo.ClusterIdentity;
import io.millrace.capture.mongo.Mongo;
import io.millrace.capture.mongo.Oplog;
import io.millrace.runtime.config.Selection;
import io.millrace.runtime.config.SourceSettings;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.control.Position;
import io.millrace.runtime.retry.Retrier;
import io.millrace.runtime.retry.Timer;
import io.millrace.schemas.names.Namespace;
import java.time.Duration;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Checks that MongoDB still has what scans and look-ups have read ahead of the stream, which checks
 * only its own events. It keeps a recent event as a landmark until the stream has had a later one.
 * Not thread-safe.
 */
public final class MongoAudit implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(MongoAudit.class);

  private static final Entries<Landmark> LANDMARK = new Entries<>("landmark", Landmark.class);
  private static final String NAME = "mongodb";
  private static final Duration SILENCE = Duration.ofMinutes(1);

  /** No backup that is restored will be from before an event as old as this. */
  private static final long FIRST_LOOK_SECONDS = Duration.ofDays(90).toSeconds();

  private static final long CAUGHT_UP_SECONDS = 2;

  /** The cluster time of an event, or 0. This is a stored format. */
  record Landmark(String run, long clusterTime) {}

  private final ControlTopic control;
  private final Selection selection;
  private final Owner owner;
  private final String run;
  private final Timer identityPeriod = Timer.start(Duration.ofSeconds(10));

  /** Its own, since a long look at the oplog holds nothing up and is no problem of the job's. */
  private final Retrier retrier = Retrier.endless();

  private final Mongo mongo;
  private long lookedUpTo;
  private long lastStreamed;

  public MongoAudit(SourceSettings source, ControlTopic control, Owner owner) {
    this.control = control;
    this.owner = owner;
    run = owner.run();
    selection = source.selection();
    mongo = Mongo.open(source, retrier, SILENCE);
  }

  public void run() {
    if (owner.cluster().id() == null && identityPeriod.resetIfExpired()) {
      owner.saw(control, ClusterIdentity.of(mongo, mongo.collections(selection)));
    }
    Optional<Position> position =
        control.get(Entries.POSITION, Position.NAME).filter(it -> it.run().equals(run));
    long streamed = position.map(Position::lastEvent).orElse(0L);
    long landmark =
        control
            .get(LANDMARK, NAME)
            .filter(it -> it.run().equals(run))
            .map(Landmark::clusterTime)
            .orElse(0L);
    if (streamed < lastStreamed) {
      // The stream has started again after a break, and what lay below its last event was dropped.
      lookedUpTo = 0;
    }
    lastStreamed = streamed;
    long now = mongo.now();
    boolean streamCoversAll =
        Math.max(streamed, landmark) > 0
            && position
                .filter(
                    it -> it.resyncs().isEmpty() && (now - it.reached()) >> 32 <= CAUGHT_UP_SECONDS)
                .isPresent();
    Oplog oplog = new Oplog(mongo.client(), selection);
    // Found before the earlier one is checked, so that it is of a history that has both.
    long next = Math.max(landmark, streamCoversAll ? 0 : lastEvent(oplog, now));
    if (landmark != 0 && mongo.call(() -> oplog.hasUndone(landmark))) {
      requestResyncs();
      lookedUpTo = 0;
      next = 0;
    }
    next = next > streamed ? next : 0;
    if (next != landmark) {
      control.put(LANDMARK, NAME, new Landmark(run, next));
    }
  }

  private long lastEvent(Oplog oplog, long now) {
    long from = Math.max(lookedUpTo, now - (FIRST_LOOK_SECONDS << 32));
    long found =
        mongo.call(
            () -> {
              try {
                return oplog.lastEvent(from, now);
              } catch (MongoSocketReadTimeoutException behindTooManyOtherWrites) {
                return 0L;
              }
            });
    lookedUpTo = now;
    return found;
  }

  private void requestResyncs() {
    LOG.warn(
        "MongoDB has gone back: it no longer has what capture has read. Every collection gets a resync.");
    Set<Namespace> all = new HashSet<>();
    mongo.collections(selection).forEach(collection -> all.add(collection.namespace()));
    control.topics().selected(selection).forEach(topic -> all.add(topic.namespace()));
    control.topics().requestResyncs(all);
  }

  @Override
  public void close() {
    retrier.close();
    mongo.close();
  }
}
