package io.millrace.load.source;

import io.millrace.load.Servers;
import io.millrace.load.clickhouse.ServerRun;
import io.millrace.load.table.RowLookup;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.Patience;
import io.millrace.schemas.control.Entries;
import io.millrace.schemas.control.Generations;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.kafka.KafkaClients;
import io.millrace.schemas.kafka.LastRecord;
import io.millrace.schemas.kafka.Offsets;
import io.millrace.schemas.kafka.TopicMaker;
import io.millrace.schemas.kafka.TopicSettings;
import io.millrace.schemas.pipeline.Pipeline;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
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

  private final Pipeline pipeline;
  private final Set<String> logged = new HashSet<>();
  private @Nullable Servers servers;

  RestoreChecks(Pipeline pipeline) {
    this.pipeline = pipeline;
  }

  /** How much each table of a topic still has. Ask before anything is inserted. */
  Bookmark.Trust trust(Opening opening) {
    return (target, receipts, loaded) -> {
      RowLookup rows = target.rows();
      Receipts.Lookup lookup =
          (receipt, fromBefore) -> has(opening.topic(), target, receipt, fromBefore ? loaded : -1);
      if (!rows.replacing()) {
        if (receipts.areFromBefore(opening.server(), rows.tableId())
            && !receipts.oldestFirst().stream().allMatch(it -> lookup.has(it, true))) {
          reportLoss(opening.topic(), target);
        }
        return loaded;
      }
      long trusted = receipts.trustedOffset(loaded, opening.server(), rows, lookup);
      if (trusted < loaded && logged.add(target.name())) {
        LOG.info(
            "{} may have lost rows, so load reads {} of {} again",
            target.name(),
            trusted == 0 ? "all" : "the end",
            opening.topic().topic());
      }
      return trusted;
    };
  }

  /** Books a sweep. That is in Kafka before the first row is, which would hide the need for it. */
  void tableWentFarBack(TopicEntry topic) {
    servers().control().put(Entries.REWINDS, topic.namespace(), System.currentTimeMillis());
  }

  /** Throws if the process that has acknowledged rows is no longer the one that answers. */
  void requireServer(ServerRun server) {
    server.require(servers().serverRun());
  }

  /** The offsets that each of these partitions has now. A deleted one is left out. */
  Map<TopicPartition, Extent> extents(Collection<TopicPartition> partitions) {
    Admin admin = servers().control().admin();
    return servers()
        .patience()
        .call(
            KafkaClients.SERVER,
            () -> {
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
    Admin admin = servers().control().admin();
    long lagMillis =
        servers()
            .patience()
            .call(
                KafkaClients.SERVER,
                () ->
                    TopicMaker.settings(
                            admin, KafkaClients.describe(admin, List.of(topic.topic())).keySet())
                        .values()
                        .stream()
                        .flatMap(it -> TopicSettings.number(it, "min.compaction.lag.ms").stream())
                        .findFirst()
                        .orElse(0L));
    return System.currentTimeMillis() - record.timestampMillis() >= lagMillis;
  }

  /** Has capture start the topic's next generation, under which load reads it all again. */
  void topicWentBack(TopicEntry topic) {
    if (logged.add(topic.logId())) {
      LOG.warn(
          "The topic {} no longer has what load has read, so it needs a new generation",
          topic.topic());
      Generations.spend(servers().control(), topic.namespace(), topic.generation());
    }
  }

  /** A table that may not be asked is loaded again, unless that would repeat its rows. */
  private boolean has(
      TopicEntry topic, Opening.Target target, Receipts.Receipt receipt, long beforeOffset) {
    long toVersion =
        beforeOffset < 0 ? -1 : TopicEntry.version(topic.generation(), beforeOffset) - 1;
    Optional<String> query =
        target.rows().query(topic.namespace(), receipt.id(), receipt.version(), toVersion);
    try {
      return query.isEmpty() || !servers().rowsOf(target.destination(), query.get()).isEmpty();
    } catch (MillraceException mayOnlyInsert) {
      LOG.warn(
          "Cannot tell whether {} has lost rows: {}", target.name(), mayOnlyInsert.getMessage());
      return !target.rows().replacing();
    }
  }

  private void reportLoss(TopicEntry topic, Opening.Target target) {
    String gap =
        "%s lacked some of its last rows at %s, after a restart or a restore of ClickHouse. It does not replace rows, so load cannot fill it in: empty it and run `millrace replay`."
            .formatted(target.name(), Instant.now().truncatedTo(ChronoUnit.SECONDS));
    LOG.warn("{}", gap);
    servers().control().put(Entries.GAPS, topic.namespace(), gap);
  }

  private Servers servers() {
    if (servers == null) {
      servers = Servers.open(pipeline, Patience.endless());
    }
    return servers;
  }

  @Override
  public void close() {
    if (servers != null) {
      servers.close();
    }
  }
}
