package io.millrace.load.source;

import static java.util.Objects.requireNonNull;

import io.millrace.load.clickhouse.ServerRun;
import io.millrace.load.sink.Delivery;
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
 * The Kafka connector's reader, with bookmarks. A split waits until the coordinator has opened its
 * topic, and then starts at the first record that one of its tables lacks.
 */
final class LoadReader extends KafkaSourceReader<Delivery> {
  private final AtomicReference<KafkaPartitionSplitReader> consumer;
  private final Map<String, Opening> openings = new HashMap<>();
  private final Set<String> started = new HashSet<>();
  private final Map<String, List<LoadSplit>> waiting = new LinkedHashMap<>();

  private final List<PartitionState> reading = new ArrayList<>();
  private final RestoreChecks checks;

  private LoadReader(
      FutureCompletingBlockingQueue<RecordsWithSplitIds<ConsumerRecord<byte[], byte[]>>> queue,
      Properties properties,
      SourceReaderContext context,
      KafkaSourceReaderMetrics metrics,
      AtomicReference<KafkaPartitionSplitReader> consumer,
      RestoreChecks checks) {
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
  }

  /** One fetch waits while another is loaded, and no more, since each may be a huge document. */
  static LoadReader create(
      Properties properties, SourceReaderContext context, RestoreChecks checks) {
    return new LoadReader(
        new FutureCompletingBlockingQueue<>(1),
        properties,
        context,
        new KafkaSourceReaderMetrics(context.metricGroup()),
        new AtomicReference<>(),
        checks);
  }

  private static void emit(
      ConsumerRecord<byte[], byte[]> record,
      SourceOutput<Delivery> output,
      KafkaPartitionSplitState state) {
    output.collect(((PartitionState) state).deliver(record));
  }

  @Override
  public void addSplits(List<KafkaPartitionSplit> splits) {
    for (KafkaPartitionSplit added : splits) {
      LoadSplit split = (LoadSplit) added;
      waiting.computeIfAbsent(split.stored.collection(), unused -> new ArrayList<>()).add(split);
    }
    startOpened();
  }

  @Override
  public void handleSourceEvents(SourceEvent event) {
    for (Opening opening : ((Opening.Message) event).openings()) {
      String collection = opening.topic().namespace().toString();
      Opening before = openings.put(collection, opening);
      if (before != null && started.contains(collection)) {
        opening.requireSameAs(before);
      }
    }
    startOpened();
  }

  private void startOpened() {
    List<LoadSplit> opened = new ArrayList<>();
    for (String collection : List.copyOf(waiting.keySet())) {
      Opening opening = openings.get(collection);
      if (opening != null) {
        // A split of an earlier generation is dropped. The new one gets its own.
        requireNonNull(waiting.remove(collection)).stream()
            .filter(split -> split.stored.bookmark().topicId().equals(opening.topic().logId()))
            .forEach(opened::add);
      }
    }
    if (!opened.isEmpty()) {
      var extents = checks.extents(opened.stream().map(LoadSplit::getTopicPartition).toList());
      super.addSplits(
          opened.stream()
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
    Opening opening = requireNonNull(openings.get(collection));
    Bookmark saved = split.stored.bookmark();
    if (extent.end() < saved.end()) {
      checks.topicWentBack(opening.topic());
    }
    Bookmark bookmark =
        saved.reconcile(
            opening, split.getPartition(), checks.trust(opening), System.currentTimeMillis());
    if (saved.isFarAheadOf(bookmark)) {
      checks.tableWentFarBack(opening.topic());
    }
    started.add(collection);
    return split.with(bookmark).fromLastRecord(extent);
  }

  @Override
  public List<KafkaPartitionSplit> snapshotState(long checkpointId) {
    Set<ServerRun> unconfirmed = unconfirmedServers();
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
    long now = System.currentTimeMillis();
    reading.stream().filter(PartitionState::isBusy).forEach(it -> it.auditIfDue(now));
    reading.stream()
        .min(Comparator.comparingLong(PartitionState::auditedAtMillis))
        .ifPresent(it -> it.auditIfDue(now));
  }

  private Set<ServerRun> unconfirmedServers() {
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
    Opening opening = requireNonNull(openings.get(split.stored.collection()));
    PartitionState state = new PartitionState(split, opening, checks);
    reading.add(state);
    return state;
  }

  @Override
  protected KafkaPartitionSplit toSplitType(String splitId, KafkaPartitionSplitState state) {
    return ((PartitionState) state).checkpoint(System.currentTimeMillis());
  }

  @Override
  public void close() throws Exception {
    try (checks) {
      super.close();
    }
  }
}
