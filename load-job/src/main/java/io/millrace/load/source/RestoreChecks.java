package io.millrace.load.source;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.clickhouse.ClickHouseProcess;
import io.millrace.load.table.RowLookup;
import io.millrace.load.table.TableCatalog;
import io.millrace.load.table.TopicReady;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.flink.TaskResources;
import io.millrace.runtime.kafka.LastRecord;
import io.millrace.runtime.kafka.Offsets;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.kafka.TopicSettings;
import io.millrace.runtime.retry.Retrier;
import io.millrace.schemas.MillraceException;
import java.time.Clock;
import java.time.temporal.ChronoUnit;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Asks ClickHouse and Kafka whether they still have what a reader's bookmarks say. For the reader's
 * thread, which it keeps waiting while a server is down.
 */
final class RestoreChecks implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(RestoreChecks.class);

  /** A partition's first offset, and the one after its last. */
  record Extent(long start, long end) {
    static final Extent UNKNOWN = new Extent(0, Long.MAX_VALUE);
  }

  private final Retrier retrier = Retrier.endless();
  private final ClickHouse clickHouse;
  private final ControlTopic control;
  private final Clock clock;

  private final Set<String> logged = new HashSet<>();

  RestoreChecks(Pipeline pipeline, Clock clock) {
    this.clock = clock;

    try {
      clickHouse = new ClickHouse(pipeline.sink(), retrier);
    } catch (MillraceException e) {
      throw TaskResources.forFlink(e);
    }
    control = ControlTopic.latest(pipeline, retrier);
  }

  /** How much each table of a topic still has. Ask before anything is inserted. */
  Bookmark.Trust trust(TopicReady ready) {
    return (target, receipts, loaded) -> {
      RowLookup rows = target.rows();
      Receipts.Lookup lookup =
          (receipt, fromBefore) -> has(ready.topic(), target, receipt, fromBefore ? loaded : -1);
      if (!rows.replacing()) {
        if (receipts.areFromBefore(ready.server(), rows)
            && !receipts.oldestFirst().stream().allMatch(it -> lookup.has(it, true))) {
          reportLoss(ready.topic(), target);
        }
        return loaded;
      }
      long trusted = receipts.trustedOffset(loaded, ready.server(), rows, lookup);
      if (trusted < loaded && logged.add(target.name())) {
        LOG.info(
            "{} may have lost rows, so load reads {} of {} again",
            target.name(),
            trusted == 0 ? "all" : "the end",
            ready.topic().topic());
      }
      return trusted;
    };
  }

  /** Books a sweep. That is in Kafka before the first row is, which would hide the need for it. */
  void tableWentFarBack(TopicEntry topic) {
    control.put(Entries.REWINDS, topic.namespace(), clock.millis());
  }

  /** Throws if the process that has acknowledged rows is no longer the one that answers. */
  void requireServer(ClickHouseProcess server) {
    server.require(clickHouse.process());
  }

  /** The offsets that each of these partitions has now. A deleted one is left out. */
  Map<TopicPartition, Extent> extents(Collection<TopicPartition> partitions) {
    return control
        .brokers()
        .call(
            admin -> {
              List<TopicPartition> there = Offsets.existing(admin, partitions);
              Map<TopicPartition, Long> starts = Offsets.starts(admin, there);
              Map<TopicPartition, Extent> extents = new HashMap<>();
              Offsets.ends(admin, there)
                  .forEach(
                      (it, end) -> extents.put(it, new Extent(starts.getOrDefault(it, 0L), end)));
              return extents;
            });
  }

  /** Whether a record can be missing from its topic for no worse reason than compaction. */
  boolean mayBeCompacted(TopicEntry topic, LastRecord record) {
    long lagMillis =
        control
            .brokers()
            .topicSettings(
                List.of(topic.topic()),
                it -> TopicSettings.number(it, "min.compaction.lag.ms").orElse(0L))
            .getOrDefault(topic.topic(), 0L);
    return clock.millis() - record.timestampMillis() >= lagMillis;
  }

  /** Has capture start the topic's next generation, under which load reads it all again. */
  void topicWentBack(TopicEntry topic) {
    if (logged.add(topic.logId())) {
      LOG.warn(
          "The topic {} no longer has what load has read, so it needs a new generation",
          topic.topic());
      control.topics().spend(topic);
    }
  }

  /**
   * A table that cannot be asked after a restart is loaded again, unless that would repeat its
   * rows.
   */
  private boolean has(
      TopicEntry topic, TopicReady.Target target, Receipts.Receipt receipt, long beforeOffset) {
    long toVersion =
        beforeOffset < 0 ? -1 : TopicEntry.version(topic.generation(), beforeOffset) - 1;
    Optional<String> query =
        target.rows().query(topic.namespace(), receipt.id(), receipt.version(), toVersion);
    try {
      return query.isEmpty()
          || !new TableCatalog(clickHouse).rowsOf(target.destination(), query.get()).isEmpty();
    } catch (MillraceException mayOnlyInsert) {
      LOG.warn(
          "Cannot tell whether {} has lost rows: {}", target.name(), mayOnlyInsert.getMessage());
      return beforeOffset < 0 || !target.rows().replacing();
    }
  }

  private void reportLoss(TopicEntry topic, TopicReady.Target target) {
    String gap =
        "%s lacked some of its last rows at %s, after a restart or a restore of ClickHouse. It does not replace rows, so load cannot fill it in: empty it and run `millrace replay`."
            .formatted(target.name(), clock.instant().truncatedTo(ChronoUnit.SECONDS));
    LOG.warn("{}", gap);
    control.put(Entries.GAPS, topic.namespace(), gap);
  }

  @Override
  public void close() {
    retrier.close();
    control.close();
    clickHouse.close();
  }
}
