package io.millrace.load.monitor;

import io.millrace.load.route.Routing;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.kafka.TopicAdmin;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.kafka.TopicSettings;
import io.millrace.runtime.metrics.Metric;
import io.millrace.runtime.metrics.ProgressLogger;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.runtime.retry.Timer;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.function.UnaryOperator;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reports how far behind each collection is, and notices when that is far enough for compaction to
 * have removed what load has not read. It needs only Kafka, so it goes on while ClickHouse is down.
 */
public final class LagMonitor implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(LagMonitor.class);
  private static final long SETTINGS_MILLIS = 30_000;

  /** How long a topic keeps a tombstone, and every record. */
  private record Retention(long tombstoneMillis, long recordMillis, long readAtMillis) {}

  private final Pipeline pipeline;
  private final ControlTopic control;
  private final Timer sinceLook = Timer.start(Duration.ofSeconds(1));
  private final Routing routing;
  private final Clock clock;
  private final StatusReporter reporter;
  private final Horizons horizons;
  private final Backlog backlog;
  private final ProgressLogger progress;
  private final Map<String, Retention> retentions = new HashMap<>();
  private final Set<String> inGap = new HashSet<>();

  public LagMonitor(
      Pipeline pipeline,
      ControlTopic control,
      Horizons horizons,
      StatusReporter reporter,
      Clock clock) {
    this.pipeline = pipeline;
    this.control = control;
    this.horizons = horizons;
    this.reporter = reporter;
    this.clock = clock;
    routing = new Routing(pipeline);
    progress = new ProgressLogger(control, Pipeline.Side.LOAD, clock);
    backlog = new Backlog(pipeline);
  }

  public void look() {
    progress.logIfDue();
    control.refresh();
    Collection<TopicEntry> topics = control.topics().selected(control.topics().fedBy(pipeline));
    if (topics.isEmpty() || !sinceLook.isExpiredFor(topics.size())) {
      return;
    }
    sinceLook.reset();
    long now = clock.millis();
    Map<TopicPartition, Backlog.Head> heads =
        control.brokers().call(admin -> look(admin, TopicEntry.partitionsOf(topics), now));
    Map<TopicEntry, UnaryOperator<TombstoneHorizon>> changes = new HashMap<>();
    for (TopicEntry topic : topics) {
      if (heads.keySet().containsAll(topic.topicPartitions())) {
        judge(topic, topic.topicPartitions().stream().map(heads::get).toList(), now)
            .ifPresent(change -> changes.put(topic, change));
      }
    }
    horizons.update(changes);
  }

  private Map<TopicPartition, Backlog.Head> look(
      Admin admin, List<TopicPartition> partitions, long now)
      throws ExecutionException, InterruptedException {
    Map<TopicPartition, Backlog.Head> heads = backlog.look(admin, partitions);
    retentions.values().removeIf(retention -> now - retention.readAtMillis > SETTINGS_MILLIS);
    var unknown =
        heads.entrySet().stream()
            .filter(
                head -> head.getValue().unread() && !retentions.containsKey(head.getKey().topic()))
            .map(head -> head.getKey().topic())
            .distinct()
            .toList();
    retentions.putAll(
        TopicAdmin.settings(
            admin,
            unknown,
            (topic, config) ->
                new Retention(
                    millis(config, "delete.retention.ms"),
                    millis(config, "min.compaction.lag.ms"),
                    now)));
    return heads;
  }

  private static long millis(Config config, String name) {
    return TopicSettings.number(config, name).orElse(0L);
  }

  /** Reports a topic's lag and any gap in its history, and returns how its horizon moves. */
  private Optional<UnaryOperator<TombstoneHorizon>> judge(
      TopicEntry topic, List<Backlog.Head> heads, long now) {
    String collection = topic.namespace().toString();
    long loadedUpTo =
        heads.stream().flatMapToLong(head -> head.oldestMillis().stream()).reduce(now, Math::min);
    reporter.of(collection).number(Metric.LOAD_LAG).set(now - loadedUpTo);
    Optional<TombstoneHorizon> horizon = horizons.of(topic);
    if (horizon.isEmpty()) {
      return Optional.empty();
    }
    boolean unread = heads.stream().anyMatch(Backlog.Head::unread);
    Retention retention = retentions.getOrDefault(topic.topic(), new Retention(0, 0, now));

    long since = Math.min(horizon.get().loadedUpToMillis(), loadedUpTo);
    if (!unread || now - since <= retention.recordMillis) {
      inGap.remove(collection);
    } else if (inGap.add(collection) && keepsHistory(topic)) {
      String gap =
          "Its history may lack changes made between %s and %s, which were open to compaction before load had read them."
              .formatted(toSecond(since), toSecond(now - retention.recordMillis));
      LOG.warn("{}: {}", collection, gap);
      control.put(Entries.GAPS, collection, gap);
    }
    return Optional.of(old -> old.after(unread, loadedUpTo, retention.tombstoneMillis, now));
  }

  private boolean keepsHistory(TopicEntry topic) {
    return routing.of(topic.namespace()).stream().anyMatch(it -> it.options().history());
  }

  private static Instant toSecond(long millis) {
    return Instant.ofEpochSecond(millis / 1000);
  }

  @Override
  public void close() {
    backlog.close();
  }
}
