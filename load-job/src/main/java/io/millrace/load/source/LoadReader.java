package io.millrace.load.source;

import static java.util.Objects.requireNonNull;

import io.millrace.load.clickhouse.ClickHouseProcess;
import io.millrace.load.sink.RoutedRecord;
import io.millrace.load.table.TopicReady;
import io.millrace.runtime.config.KafkaSettings;
import io.millrace.runtime.retry.RestartException;
import java.time.Clock;
import java.time.Duration;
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
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.source.reader.RecordsWithSplitIds;
import org.apache.flink.connector.base.source.reader.synchronization.FutureCompletingBlockingQueue;
import org.apache.flink.connector.kafka.source.KafkaSourceOptions;
import org.apache.flink.connector.kafka.source.metrics.KafkaSourceReaderMetrics;
import org.apache.flink.connector.kafka.source.reader.KafkaPartitionSplitReader;
import org.apache.flink.connector.kafka.source.reader.KafkaSourceReader;
import org.apache.flink.connector.kafka.source.reader.fetcher.KafkaSourceFetcherManager;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplitState;
import org.apache.flink.core.io.InputStatus;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/**
 * The Kafka connector's reader, with bookmarks. A split waits until its topic's tables are ready,
 * and then starts at the first record that one of its tables lacks. A table that is far behind the
 * others is left to a {@link CatchUpReader}.
 */
final class LoadReader extends KafkaSourceReader<RoutedRecord> {
  /** The shared reading has this many records for each turn of the second. */
  private static final int RECORDS_IN_A_TURN = 2048;

  private final AtomicReference<KafkaPartitionSplitReader> consumer;
  private final CatchUpReader catchUp;
  private final GroupOffsets offsets = new GroupOffsets();
  private final Map<String, TopicReady> readyTopics = new HashMap<>();
  private final Set<String> started = new HashSet<>();
  private final Set<TopicPartition> partitions = new HashSet<>();
  private final Map<String, List<LoadSplit>> waiting = new LinkedHashMap<>();

  private final List<PartitionState> reading = new ArrayList<>();
  private final RestoreChecks checks;
  private final Clock clock;
  private int sinceTurn;

  private LoadReader(
      KafkaSettings kafka,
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
                  new WakeableSplitReader(properties, context, metrics);
              consumer.set(made);
              return made;
            },
            finished -> {}),
        LoadReader::emit,
        new Configuration().set(KafkaSourceOptions.COMMIT_OFFSETS_ON_CHECKPOINT, false),
        context,
        metrics);
    this.consumer = consumer;
    catchUp = new CatchUpReader(kafka, context.currentParallelism(), queue::notifyAvailable);
    this.checks = checks;
    this.clock = clock;
  }

  /** One fetch waits while another is loaded, and no more, since each may be a huge document. */
  static LoadReader create(
      KafkaSettings kafka,
      Properties properties,
      SourceReaderContext context,
      RestoreChecks checks,
      Clock clock) {
    return new LoadReader(
        kafka,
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
  public InputStatus pollNext(ReaderOutput<RoutedRecord> output) throws Exception {
    InputStatus status = super.pollNext(output);
    if (!catchUp.isActive()) {
      return status;
    }
    boolean idle = status == InputStatus.NOTHING_AVAILABLE;
    if (idle || ++sinceTurn % RECORDS_IN_A_TURN == 0) {
      catchUp.poll(Duration.ofMillis(idle ? 10 : 0), output);
    }
    return InputStatus.MORE_AVAILABLE;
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
    if (event instanceof KnownTopicsEvent known) {
      forgetAllBut(known.collections());
      return;
    }
    for (TopicReady ready : ((TopicsReadyEvent) event).topics()) {
      String collection = ready.topic().namespace().toString();
      TopicReady before = readyTopics.put(collection, ready);
      if (before != null && started.contains(collection)) {
        ready.requireSameAs(before);
      }
    }
    startReady();
  }

  private void forgetAllBut(Set<String> collections) {
    waiting.keySet().retainAll(collections);
    readyTopics.keySet().retainAll(collections);
    // The connector cannot give up a split that it reads.
    if (!collections.containsAll(started)) {
      throw new RestartException("A topic has been removed.");
    }
  }

  private void startReady() {
    List<LoadSplit> startable = new ArrayList<>();
    for (String collection : List.copyOf(waiting.keySet())) {
      TopicReady ready = readyTopics.get(collection);
      if (ready != null) {
        // A split of an earlier generation is dropped. The new one gets its own.
        requireNonNull(waiting.remove(collection)).stream()
            .filter(split -> split.stored.bookmark().topicId().equals(ready.topic().logId()))
            .filter(split -> partitions.add(split.getTopicPartition()))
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
    return split.with(bookmark).fromLastRecord(ready, extent);
  }

  @Override
  public List<KafkaPartitionSplit> snapshotState(long checkpointId) {
    Set<ClickHouseProcess> unconfirmed = unconfirmedServers();
    List<KafkaPartitionSplit> splits = new ArrayList<>(super.snapshotState(checkpointId));
    // Otherwise the checkpoint could vouch for rows that an earlier process took with it.
    unconfirmed.addAll(unconfirmedServers());
    unconfirmed.forEach(checks::requireServer);
    auditTables();
    offsets.saved(
        checkpointId,
        splits.stream()
            .collect(
                Collectors.toMap(
                    KafkaPartitionSplit::getTopicPartition,
                    KafkaPartitionSplit::getStartingOffset)));
    waiting.values().forEach(splits::addAll);
    return splits;
  }

  /** Busy partitions audit themselves. Idle ones can take turns, however many there are. */
  private void auditTables() {
    long now = clock.millis();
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
    var due = offsets.due(checkpointId);
    KafkaPartitionSplitReader polling = consumer.get();
    if (polling != null && !due.isEmpty()) {
      ((KafkaSourceFetcherManager) splitFetcherManager).commitOffsets(due, offsets::answered);
      polling.wakeUp();
    }
  }

  @Override
  protected KafkaPartitionSplitState initializedState(KafkaPartitionSplit added) {
    LoadSplit split = (LoadSplit) added;
    TopicReady ready = requireNonNull(readyTopics.get(split.stored.collection()));
    PartitionState state = new PartitionState(split, ready, checks, clock.millis());
    reading.add(state);
    catchUp.watch(state);
    return state;
  }

  @Override
  protected KafkaPartitionSplit toSplitType(String splitId, KafkaPartitionSplitState state) {
    return ((PartitionState) state).checkpoint(clock.millis());
  }

  @Override
  public void close() throws Exception {
    try (checks;
        catchUp) {
      super.close();
    }
  }
}
