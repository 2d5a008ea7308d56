package io.millrace.capture.read;

import io.millrace.schemas.Namespace;
import io.millrace.schemas.control.Entries;
import io.millrace.schemas.control.Figure;
import io.millrace.schemas.control.Position;
import io.millrace.schemas.control.TopicEntry;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The resyncs that are under way. They take turns, within one cap on their rate. */
final class Resyncs implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Resyncs.class);

  /** Each sweep holds a Kafka consumer. More than one, so that a large one holds up no other. */
  private static final int MAX_OPEN_SWEEPS = 3;

  private final Reading reading;
  private final Map<Namespace, Resync> active = new LinkedHashMap<>();

  /** Since when each collection has been owed a resync. Other threads read it. */
  private final Map<Namespace, Long> owedSinceMillis = new ConcurrentHashMap<>();

  private long notBeforeNanos = System.nanoTime();

  Resyncs(Reading reading) {
    this.reading = reading;
  }

  boolean isActive() {
    return !active.isEmpty();
  }

  boolean has(Namespace namespace) {
    return active.containsKey(namespace);
  }

  /** When a collection's topic was last known to be right, if it is owed a resync. Thread-safe. */
  long owedSinceMillis(Namespace namespace) {
    return owedSinceMillis.getOrDefault(namespace, Long.MAX_VALUE);
  }

  /** Sees to it that a whole pass begins after this call. */
  void start(TopicEntry topic, String reason) {
    start(topic, reason, null);
  }

  void request(TopicEntry topic, String request) {
    start(topic, "it was asked for", request);
  }

  private void start(TopicEntry topic, String reason, @Nullable String request) {
    Position.Resync cause =
        Position.Resync.owed(topic.generation(), request, System.currentTimeMillis());
    Resync earlier = active.get(topic.namespace());
    if (earlier == null) {
      LOG.info("Starting a resync of {}: {}", topic.namespace(), reason);
      resume(topic, cause);
    } else if (earlier.topic().generation() != topic.generation()) {
      resume(
          topic,
          Position.Resync.owed(
                  topic.generation(), earlier.progress().newestRequest(), cause.owedSinceMillis())
              .and(cause, false));
    } else {
      boolean wasLast = earlier.progress().next() == null;
      earlier.add(topic, cause);
      if (wasLast && earlier.progress().next() != null) {
        LOG.info("Another resync of {} follows this one: {}", topic.namespace(), reason);
      }
    }
  }

  void resume(TopicEntry topic, Position.Resync progress) {
    owedSinceMillis.put(
        topic.namespace(),
        progress.owedSinceMillis() == 0 ? System.currentTimeMillis() : progress.owedSinceMillis());
    Resync replaced = active.put(topic.namespace(), new Resync(reading, topic, progress));
    if (replaced != null) {
      replaced.close();
    }
    reading.attempt().reporter().of(topic.namespace()).number(Figure.RESYNCING).set(1);
  }

  /** Tells of changes that the stream has put in the batch. */
  void changed(Namespace namespace, List<Change> changes) {
    Resync resync = active.get(namespace);
    if (resync != null) {
      resync.changed(changes);
    }
  }

  /** Tells the number of a batch that holds everything added so far. */
  void emitted(long batch) {
    active.values().forEach(resync -> resync.emitted(batch));
  }

  /** Takes one step of the resync that has waited longest. */
  void step(Batch batch, long streamTime, boolean streamIdle) {
    long now = System.nanoTime();
    if (now - notBeforeNanos < 0) {
      return;
    }
    boolean roomForSweep =
        active.values().stream().filter(Resync::hasOpenSweep).count() < MAX_OPEN_SWEEPS;
    active.values().stream()
        .filter(resync -> resync.isReady(roomForSweep))
        .findFirst()
        .ifPresent(
            resync -> {
              int rate = reading.source().resyncRate();
              int size = reading.source().batchSize();
              int read =
                  resync.step(
                      batch,
                      rate == 0 ? size : Math.max(1, Math.min(size, rate / 4)),
                      streamIdle ? Long.MAX_VALUE : streamTime);
              notBeforeNanos = rate == 0 ? now : now + read * 1_000_000_000L / rate;
              Namespace namespace = resync.topic().namespace();
              active.remove(namespace);
              if (resync.isFinished()) {
                finish(resync, batch);
              } else {
                active.put(namespace, resync);
              }
            });
  }

  private void finish(Resync resync, Batch batch) {
    Namespace namespace = resync.topic().namespace();
    Position.Resync done = resync.progress();
    // A collection that waits has had none of its documents written.
    if (reading.masks().of(namespace).isPresent()) {
      boolean filtered =
          !reading.source().snapshotFilters().isEmpty() && reading.isPartial(resync.topic());
      if (done.next() == null && !filtered) {
        batch.note(Entries.WHOLE, namespace, resync.topic().generation());
      }
      if (done.request() != null) {
        batch.note(Entries.ANSWERS, namespace, done.request());
      }
    }
    resync.close();
    if (done.next() != null) {
      resume(resync.topic(), done.next());
      return;
    }
    owedSinceMillis.remove(namespace);
    reading.attempt().reporter().of(namespace).number(Figure.RESYNCING).set(0);
    LOG.info("Finished the resync of {}", namespace);
  }

  Map<String, Position.Resync> progress() {
    Map<String, Position.Resync> progress = new TreeMap<>();
    active.forEach((namespace, resync) -> progress.put(namespace.toString(), resync.progress()));
    return progress;
  }

  @Override
  public void close() {
    active.values().forEach(Resync::close);
  }
}
