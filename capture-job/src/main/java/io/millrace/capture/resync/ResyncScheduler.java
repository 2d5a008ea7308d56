package io.millrace.capture.resync;

import io.millrace.capture.change.BatchOutput;
import io.millrace.capture.change.Change;
import io.millrace.capture.change.ChangeBatch;
import io.millrace.capture.mask.MaskResolver;
import io.millrace.runtime.config.SourceSettings;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.control.ResyncProgress;
import io.millrace.runtime.control.TopicCatalog;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.metrics.Metric;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.schemas.names.Namespace;
import java.time.Clock;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The resyncs that are under way. They take turns, within one cap on their rate. */
public final class ResyncScheduler implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ResyncScheduler.class);

  /**
   * Each delete phase holds a Kafka consumer. More than one, so that a large one holds up no other.
   */
  private static final int MAX_DELETING = 3;

  private final SourceSettings source;
  private final ResyncFactory factory;
  private final MaskResolver masks;
  private final TopicCatalog topics;
  private final StatusReporter reporter;
  private final Clock clock;
  private final Map<Namespace, Resync> active = new LinkedHashMap<>();

  /** Since when each collection has been owed a resync. Other threads read it. */
  private final Map<Namespace, Long> owedSinceMillis = new ConcurrentHashMap<>();

  private long notBeforeNanos = System.nanoTime();

  public ResyncScheduler(
      SourceSettings source,
      ResyncFactory factory,
      MaskResolver masks,
      TopicCatalog topics,
      StatusReporter reporter,
      Clock clock) {
    this.source = source;
    this.factory = factory;
    this.masks = masks;
    this.topics = topics;
    this.reporter = reporter;
    this.clock = clock;
  }

  public boolean isActive() {
    return !active.isEmpty();
  }

  public boolean has(Namespace namespace) {
    return active.containsKey(namespace);
  }

  /** When a collection's topic was last known to be right, if it is owed a resync. Thread-safe. */
  public long owedSinceMillis(Namespace namespace) {
    return owedSinceMillis.getOrDefault(namespace, Long.MAX_VALUE);
  }

  /** Sees to it that a whole pass begins after this call. */
  public void start(TopicEntry topic, String reason) {
    start(topic, reason, null);
  }

  public void request(TopicEntry topic, String request) {
    start(topic, "it was asked for", request);
  }

  private void start(TopicEntry topic, String reason, @Nullable String request) {
    ResyncProgress cause = ResyncProgress.owed(topic.generation(), request, clock.millis());
    Resync earlier = active.get(topic.namespace());
    if (earlier == null) {
      LOG.info("Starting a resync of {}: {}", topic.namespace(), reason);
      resume(topic, cause);
    } else if (earlier.topic().generation() != topic.generation()) {
      resume(topic, earlier.progress().and(cause, false));
    } else {
      boolean wasLast = earlier.progress().next() == null;
      earlier.add(topic, cause);
      if (wasLast && earlier.progress().next() != null) {
        LOG.info("Another resync of {} follows this one: {}", topic.namespace(), reason);
      }
    }
  }

  public void resume(TopicEntry topic, ResyncProgress progress) {
    owedSinceMillis.put(
        topic.namespace(),
        progress.owedSinceMillis() == 0 ? clock.millis() : progress.owedSinceMillis());
    Resync replaced = active.put(topic.namespace(), factory.create(topic, progress));
    if (replaced != null) {
      replaced.close();
    }
    reporter.of(topic.namespace()).number(Metric.RESYNCING).set(1);
  }

  /** Tells of changes that the stream has put in the batch. */
  public void changed(Namespace namespace, List<Change> changes) {
    Resync resync = active.get(namespace);
    if (resync != null) {
      resync.changed(changes);
    }
  }

  /** Tells the number of a batch that holds everything added so far. */
  public void emitted(long batch) {
    active.values().forEach(resync -> resync.emitted(batch));
  }

  /** Takes one step of the resync that has waited longest. */
  public void step(ChangeBatch batch, BatchOutput output, long streamTime, boolean streamIdle) {
    long now = System.nanoTime();
    if (now - notBeforeNanos < 0) {
      return;
    }
    boolean mayStartDeleting =
        active.values().stream().filter(Resync::isDeleting).count() < MAX_DELETING;
    Resync resync =
        active.values().stream()
            .filter(it -> it.isReady(mayStartDeleting, output))
            .findFirst()
            .orElse(null);
    if (resync == null) {
      return;
    }
    int rate = source.resyncRate();
    int read =
        resync.step(
            batch,
            ResyncRules.stepSize(rate, source.batchSize()),
            streamIdle ? Long.MAX_VALUE : streamTime);
    notBeforeNanos = rate == 0 ? now : now + read * 1_000_000_000L / rate;
    Namespace namespace = resync.topic().namespace();
    active.remove(namespace);
    if (resync.isFinished()) {
      finish(resync, batch);
    } else {
      active.put(namespace, resync);
    }
  }

  private void finish(Resync resync, ChangeBatch batch) {
    Namespace namespace = resync.topic().namespace();
    ResyncProgress done = resync.progress();
    // A collection that waits has had none of its documents written.
    if (masks.of(namespace).isPresent()) {
      boolean filtered = !source.snapshotFilters().isEmpty();
      if (ResyncRules.leavesWhole(done, filtered, topics.beganPartial(resync.topic()))) {
        batch.put(Entries.WHOLE, namespace, resync.topic().generation());
      }
      if (done.request() != null) {
        batch.put(Entries.ANSWERS, namespace, done.request());
      }
    }
    resync.close();
    if (done.next() != null) {
      resume(resync.topic(), done.next());
      return;
    }
    owedSinceMillis.remove(namespace);
    reporter.of(namespace).number(Metric.RESYNCING).set(0);
    LOG.info("Finished the resync of {}", namespace);
  }

  public Map<String, ResyncProgress> progress() {
    Map<String, ResyncProgress> progress = new TreeMap<>();
    active.forEach((namespace, resync) -> progress.put(namespace.toString(), resync.progress()));
    return progress;
  }

  @Override
  public void close() {
    active.values().forEach(Resync::close);
  }
}
