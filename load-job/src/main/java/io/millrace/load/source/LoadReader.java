package io.millrace.load.source;

import static java.util.Objects.requireNonNull;

import io.millrace.load.clickhouse.ClickHouseProcess;
import io.millrace.load.sink.RoutedRecord;
import io.millrace.load.table.TopicReady;
import java.time.Clock;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.source.reader.RecordsWithSplitIds;
import org.apache.flink.connector.base.source.reader.synchronization.FutureCompletingBlockingQueue;
import org.apache.flink.connector.kafka.source.metrics.KafkaSourceReaderMetrics;
import org.apache.flink.connector.kafka.source.reader.KafkaPartitionSplitReader;
import org.apache.flink.connector.kafka.source.reader.KafkaSourceReader;
import org.apache.flink.connector.kafka.source.reader.fetcher.KafkaSourceFetcherManager;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplitState;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/**
 * The Kafka connector's reader, with bookmarks. A split waits until its topic's tables are ready,
 * and then starts at the first record that one of its tables lacks.
 */
final class LoadReader extends KafkaSourceReader<RoutedRecord> {
  private final AtomicReference<KafkaPartitionSplitReader> consumer;
  private final Map<String, TopicReady> readyTopics = new HashMap<>();
  private final Set<String> started = new HashSet<>();
  private final Map<String, List<LoadSplit>> waiting = new LinkedHashMap<>();

  private final List<PartitionState> reading = new ArrayList<>();
  private final RestoreChecks checks;
  private final Clock clock;

  private LoadReader(
      FutureCompletingBlockingQueue<RecordsWithSplitIds<ConsumerRecord<byte[], byte[]>>> queue,
      Properties properties,
      SourceReaderContext context,
      KafkaSourceReaderMetrics metrics,
      AtomicReference<KafkaPartitionSplitReader> consumer,
      RestoreChecks checks,
      Clock clock) {
    super(
        queue,
        new KafkaSourceFetcherManager(
            queue,
            () -> {
              KafkaPartitionSplitReader made =
                  new KafkaPartitionSplitReader(properties, context, metrics);
              consumer.set(made);
              return made;
            },
            finished -> {}),
        LoadReader::emit,
        new Configuration(),
        context,
        metrics);
    this.consumer = consumer;
    this.checks = checks;
    this.clock = clock;
  }

  /** One fetch waits while another is loaded, and no more, since each may be a huge document. */
  static LoadReader create(
      Properties properties, SourceReaderContext context, RestoreChecks checks, Clock clock) {
    return new LoadReader(
        new FutureCompletingBlockingQueue<>(1),
        properties,
        context,
        new KafkaSourceReaderMetrics(context.metricGroup()),
        new AtomicReference<>(),
        checks,
        clock);
  }

  private static void emit(
      ConsumerRecord<byte[], byte[]> record,
      SourceOutput<RoutedRecord> output,
      KafkaPartitionSplitState state) {
    output.collect(((PartitionState) state).deliver(record));
  }

  @Override
  public void addSplits(List<KafkaPartitionSplit> splits) {
    for (KafkaPartitionSplit added : splits) {
      LoadSplit split = (LoadSplit) added;
      waiting.computeIfAbsent(split.stored.collection(), unused -> new ArrayList<>()).add(split);
    }
    startReady();
  }

  @Override
  public void handleSourceEvents(SourceEvent event) {
    for (TopicReady ready : ((TopicsReadyEvent) event).topics()) {
      String collection = ready.topic().namespace().toString();
      TopicReady before = readyTopics.put(collection, ready);
      if (before != null && started.contains(collection)) {
        ready.requireSameAs(before);
      }
    }
    startReady();
  }

  private void startReady() {
    List<LoadSplit> startable = new ArrayList<>();
    for (String collection : List.copyOf(waiting.keySet())) {
      TopicReady ready = readyTopics.get(collection);
      if (ready != null) {
        // A split of an earlier generation is dropped. The new one gets its own.
        requireNonNull(waiting.remove(collection)).stream()
            .filter(split -> split.stored.bookmark().topicId().equals(ready.topic().logId()))
            .forEach(startable::add);
      }
    }
    if (!startable.isEmpty()) {
      var extents = checks.extents(startable.stream().map(LoadSplit::getTopicPartition).toList());
      super.addSplits(
          startable.stream()
              .map(
                  it ->
                      resume(
                          it,
                          extents.getOrDefault(
                              it.getTopicPartition(), RestoreChecks.Extent.UNKNOWN)))
              .toList());
    }
  }

  /** The split from where its servers still have everything. */
  private KafkaPartitionSplit resume(LoadSplit split, RestoreChecks.Extent extent) {
    String collection = split.stored.collection();
    TopicReady ready = requireNonNull(readyTopics.get(collection));
    Bookmark saved = split.stored.bookmark();
    if (extent.end() < saved.end()) {
      checks.topicWentBack(ready.topic());
    }
    Bookmark bookmark =
        saved.reconcile(ready, split.getPartition(), checks.trust(ready), clock.millis());
    if (saved.isFarAheadOf(bookmark)) {
      checks.tableWentFarBack(ready.topic());
    }
    started.add(collection);
    return split.with(bookmark).fromLastRecord(extent);
  }

  @Override
  public List<KafkaPartitionSplit> snapshotState(long checkpointId) {
    Set<ClickHouseProcess> unconfirmed = unconfirmedServers();
    List<KafkaPartitionSplit> splits = new ArrayList<>(super.snapshotState(checkpointId));
    // Otherwise the checkpoint could vouch for rows that an earlier process took with it.
    unconfirmed.addAll(unconfirmedServers());
    unconfirmed.forEach(checks::requireServer);
    auditTables();
    waiting.values().forEach(splits::addAll);
    return splits;
  }

  /**
   * Busy partitions' receipts are soon replaced. Idle ones can take turns, however many there are.
   */
  private void auditTables() {
    long now = clock.millis();
    reading.stream().filter(PartitionState::isBusy).forEach(it -> it.auditIfDue(now));
    reading.stream()
        .min(Comparator.comparingLong(PartitionState::auditedAtMillis))
        .ifPresent(it -> it.auditIfDue(now));
  }

  private Set<ClickHouseProcess> unconfirmedServers() {
    return reading.stream()
        .flatMap(it -> it.unconfirmedServer().stream())
        .collect(Collectors.toCollection(HashSet::new));
  }

  /** The connector commits offsets between polls, and on a quiet topic a poll lasts ten seconds. */
  @Override
  public void notifyCheckpointComplete(long checkpointId) throws Exception {
    super.notifyCheckpointComplete(checkpointId);
    KafkaPartitionSplitReader polling = consumer.get();
    if (polling != null) {
      polling.wakeUp();
    }
  }

  @Override
  protected KafkaPartitionSplitState initializedState(KafkaPartitionSplit added) {
    LoadSplit split = (LoadSplit) added;
    TopicReady ready = requireNonNull(readyTopics.get(split.stored.collection()));
    PartitionState state = new PartitionState(split, ready, checks, clock.millis());
    reading.add(state);
    return state;
  }

  @Override
  protected KafkaPartitionSplit toSplitType(String splitId, KafkaPartitionSplitState state) {
    return ((PartitionState) state).checkpoint(clock.millis());
  }

  @Override
  public void close() throws Exception {
    try (checks) {
      super.close();
    }
  }
}
