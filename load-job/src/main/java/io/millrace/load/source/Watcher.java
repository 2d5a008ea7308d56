package io.millrace.load.source;

import io.millrace.load.Routing;
import io.millrace.load.Servers;
import io.millrace.schemas.control.Entries;
import io.millrace.schemas.control.Figure;
import io.millrace.schemas.control.ProgressLine;
import io.millrace.schemas.control.Reporter;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.kafka.KafkaClients;
import io.millrace.schemas.kafka.TopicMaker;
import io.millrace.schemas.kafka.TopicSettings;
import io.millrace.schemas.pipeline.Pipeline;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reports how far behind each collection is, and notices when that is far enough for compaction to
 * have removed what load has not read. It needs only Kafka, so it goes on while ClickHouse is down.
 */
final class Watcher implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Watcher.class);
  private static final long SETTINGS_MILLIS = 30_000;

  /** How long a topic keeps a tombstone, and every record. */
  private record Retention(long tombstoneMillis, long recordMillis, long readAtMillis) {}

  private final Servers servers;
  private final Reporter reporter;
  private final Map<String, Watch> watches;
  private final Backlog backlog;
  private final ProgressLine progress;
  private final Map<String, Retention> retentions = new HashMap<>();
  private final Set<String> inGap = new HashSet<>();

  Watcher(Servers servers, Reporter reporter, Map<String, Watch> watches) {
    this.servers = servers;
    this.reporter = reporter;
    this.watches = watches;
    progress = new ProgressLine(servers.control(), Pipeline.Side.LOAD);
    backlog = new Backlog(servers.pipeline(), servers.control().admin());
  }

  void look() {
    progress.logIfDue();
    servers.control().refresh();
    Collection<TopicEntry> topics = servers.topics().values();
    if (topics.isEmpty()) {
      return;
    }
    long now = System.currentTimeMillis();
    List<TopicPartition> partitions =
        topics.stream().flatMap(it -> it.topicPartitions().stream()).toList();
    Map<TopicPartition, Backlog.Head> heads =
        servers.patience().call(KafkaClients.SERVER, () -> look(partitions, now));
    for (TopicEntry topic : topics) {
      if (heads.keySet().containsAll(topic.topicPartitions())) {
        judge(topic, topic.topicPartitions().stream().map(heads::get).toList(), now);
      }
    }
  }

  private Map<TopicPartition, Backlog.Head> look(List<TopicPartition> partitions, long now)
      throws ExecutionException, InterruptedException {
    Map<TopicPartition, Backlog.Head> heads = backlog.look(partitions);
    retentions.values().removeIf(retention -> now - retention.readAtMillis > SETTINGS_MILLIS);
    var unknown =
        heads.entrySet().stream()
            .filter(
                head -> head.getValue().unread() && !retentions.containsKey(head.getKey().topic()))
            .map(head -> head.getKey().topic())
            .distinct()
            .toList();
    TopicMaker.settings(servers.control().admin(), unknown)
        .forEach(
            (topic, config) ->
                retentions.put(
                    topic,
                    new Retention(
                        millis(config, "delete.retention.ms"),
                        millis(config, "min.compaction.lag.ms"),
                        now)));
    return heads;
  }

  private static long millis(Config config, String name) {
    return TopicSettings.number(config, name).orElse(0L);
  }

  private void judge(TopicEntry topic, List<Backlog.Head> heads, long now) {
    String collection = topic.namespace().toString();
    long loadedUpTo =
        heads.stream().flatMapToLong(head -> head.oldestMillis().stream()).reduce(now, Math::min);
    reporter.of(collection).number(Figure.LOAD_LAG).set(now - loadedUpTo);
    Watch watch = watches.get(collection);
    if (watch == null || !watch.topicId().equals(topic.logId())) {
      return;
    }
    boolean unread = heads.stream().anyMatch(Backlog.Head::unread);
    Retention retention = retentions.getOrDefault(topic.topic(), new Retention(0, 0, now));
    watches.computeIfPresent(
        collection,
        (unused, old) ->
            old.topicId().equals(topic.logId())
                ? old.after(unread, loadedUpTo, retention.tombstoneMillis, now)
                : old);
    long since = Math.min(watch.loadedUpToMillis(), loadedUpTo);
    if (!unread || now - since <= retention.recordMillis) {
      inGap.remove(collection);
    } else if (inGap.add(collection) && keepsHistory(topic)) {
      String gap =
          "Its history may lack changes made between %s and %s, which were open to compaction before load had read them."
              .formatted(toSecond(since), toSecond(now - retention.recordMillis));
      LOG.warn("{}: {}", collection, gap);
      servers.control().put(Entries.GAPS, collection, gap);
    }
  }

  private boolean keepsHistory(TopicEntry topic) {
    return new Routing(servers.pipeline())
        .of(topic.namespace()).stream().anyMatch(it -> it.options().history());
  }

  private static Instant toSecond(long millis) {
    return Instant.ofEpochSecond(millis / 1000);
  }

  @Override
  public void close() {
    backlog.close();
  }
}
