package io.millrace.load.source;

import io.millrace.load.check.LoadChecks;
import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.monitor.Horizons;
import io.millrace.load.monitor.LagMonitor;
import io.millrace.load.monitor.RestartLoop;
import io.millrace.load.monitor.SweepScheduler;
import io.millrace.load.monitor.TombstoneHorizon;
import io.millrace.load.table.Table;
import io.millrace.load.table.TopicReady;
import io.millrace.load.tune.PurgeSchedule;
import io.millrace.load.tune.TableTuner;
import io.millrace.runtime.check.Finding;
import io.millrace.runtime.check.Preflight;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.flink.TaskResources;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.metrics.CheckpointMonitor;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.runtime.registry.Registry;
import io.millrace.runtime.registry.Subjects;
import io.millrace.runtime.retry.BackgroundLoop;
import io.millrace.schemas.MillraceException;
import java.io.IOException;
import java.time.Clock;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.connector.source.SplitsAssignment;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * Finds topics, has their tables made, and deals out their partitions. Whatever waits on a server
 * runs in a background thread, which hands its result to Flink's coordinator thread. Only that one
 * changes state and talks to readers.
 */
final class LoadEnumerator implements SplitEnumerator<KafkaPartitionSplit, LoadState> {
  private static final long FIND_EVERY_MILLIS = 200;
  private static final long MONITOR_EVERY_MILLIS = 1000;
  private static final long TUNE_EVERY_MILLIS = 2000;

  /** An event has to fit in one of Flink's messages. */
  private static final int TOPICS_PER_EVENT = 500;

  private final Pipeline pipeline;
  private final String submission;
  private final SplitEnumeratorContext<KafkaPartitionSplit> context;
  private final Clock clock;
  private final Horizons horizons;
  private final List<LoadSplit> unassigned = new ArrayList<>();
  private final CheckpointMonitor checkpoints;
  private final RestartLoop restarts = new RestartLoop();

  /** In the order that they are closed in. */
  private final Deque<AutoCloseable> opened = new ArrayDeque<>();

  /** What each reader has been told since it started. */
  private final Map<Integer, Map<String, TopicReady>> told = new HashMap<>();

  /** The readers that know which collections have splits. */
  private final Set<Integer> informed = new HashSet<>();

  /** Counts readers' starts, since what was found before one may be why it restarted. */
  private final AtomicLong starts = new AtomicLong();

  private volatile Map<String, TopicReady> readyTopics = Map.of();
  private volatile List<Table> tables = List.of();
  private volatile Optional<String> startProblem = Optional.empty();

  LoadEnumerator(
      Pipeline pipeline,
      String submission,
      SplitEnumeratorContext<KafkaPartitionSplit> context,
      LoadState state,
      Clock clock) {
    this.clock = clock;
    this.pipeline = pipeline;
    this.submission = submission;
    this.context = context;
    horizons = new Horizons(state.horizons(), context::runInCoordinatorThread);
    state.unassigned().forEach(stored -> unassigned.add(new LoadSplit(stored)));
    checkpoints = new CheckpointMonitor(pipeline.job().checkpointInterval());
  }

  @Override
  public void start() {
    var part = new StatusReporter.Part(Pipeline.Side.LOAD, "coordinator", 0, 1);
    TaskResources task = closeLater(TaskResources.open(pipeline, part, context.metricGroup()));
    ClickHouse clickHouse;
    try {
      clickHouse = closeLater(new ClickHouse(pipeline.sink(), task.retrier()));
    } catch (MillraceException e) {
      throw TaskResources.forFlink(e);
    }
    ControlTopic control = task.control();
    StatusReporter reporter = task.reporter();

    var subjects = new Subjects(control, new Registry(pipeline.kafka()), task.retrier());
    var discovery =
        closeLater(
            new TopicDiscovery(pipeline, clickHouse, control, subjects, horizons, reporter, clock));
    var lag = closeLater(new LagMonitor(pipeline, control, horizons, reporter, clock));
    var sweeps = new SweepScheduler(clickHouse, control, horizons, reporter, clock);
    reporter.alsoStuckWhen(
        () ->
            startProblem
                .or(discovery::problem)
                .or(checkpoints::problem)
                .or(sweeps::problem)
                .or(() -> restarts.problem(clock.millis())));
    reporter.start();
    Consumer<Throwable> fail = cause -> TaskResources.failJob(context, task, cause);
    closeLater(new BackgroundLoop("discovery", FIND_EVERY_MILLIS, () -> find(discovery), fail));
    closeLater(new BackgroundLoop("lag", MONITOR_EVERY_MILLIS, lag::look, fail));
    closeLater(
        new BackgroundLoop(
            "sweep", MONITOR_EVERY_MILLIS, () -> sweeps.sweepDue(readyTopics), fail));
    var tuner =
        closeLater(
            new TableTuner(
                pipeline,
                clickHouse,
                new PurgeSchedule(pipeline, control, reporter, clock),
                clock));
    closeLater(new BackgroundLoop("tune", TUNE_EVERY_MILLIS, () -> tuner.look(tables), fail));
    // First of all, so that no thread goes on waiting for a server.
    closeLater(task.retrier());
  }

  private <T extends AutoCloseable> T closeLater(T resource) {
    opened.push(resource);
    return resource;
  }

  private void find(TopicDiscovery discovery) {
    Preflight.awaitOnce(submission, this::checks);
    long startsBefore = starts.get();
    TopicDiscovery.Result found = discovery.look(startsBefore);
    context.runInCoordinatorThread(() -> apply(found, startsBefore));
  }

  /** Schemas come from the control topic, so load does not wait for the registry. */
  private List<Finding> checks() {
    List<Finding> findings = LoadChecks.ofServers(pipeline);
    startProblem =
        findings.stream()
            .filter(finding -> finding.level() == Finding.Level.UNREACHABLE)
            .map(finding -> "waiting for " + finding.subject() + ": " + finding.message())
            .findFirst();
    return findings;
  }

  private void apply(TopicDiscovery.Result found, long startsBefore) {
    readyTopics = found.readyTopics();
    tables = found.tables();
    if (horizons.removeAll(found.removed())) {
      unassigned.removeIf(split -> found.removed().contains(split.stored.collection()));
      informed.clear();
    }
    Map<TopicEntry, TombstoneHorizon> next = new HashMap<>();
    found
        .newHorizons()
        .forEach(
            (topic, first) -> {
              Optional<TombstoneHorizon> old = horizons.of(topic);
              next.put(topic, old.map(it -> it.withTablesOf(first)).orElse(first));
              if (old.isEmpty()) {
                IntStream.range(0, topic.partitions())
                    .forEach(p -> unassigned.add(LoadSplit.fresh(topic, p)));
              }
            });
    horizons.putAll(next);
    if (startsBefore == starts.get()) {
      told.keySet().retainAll(context.registeredReaders().keySet());
      told.forEach(this::tell);
      assign();
    }
  }

  private void tell(int reader, Map<String, TopicReady> known) {
    if (informed.add(reader)) {
      known.keySet().retainAll(horizons.all().keySet());
      context.sendEventToSourceReader(
          reader, new KnownTopicsEvent(Set.copyOf(horizons.all().keySet())));
    }
    List<TopicReady> news = new ArrayList<>();
    readyTopics.forEach(
        (collection, ready) -> {
          if (!ready.equals(known.put(collection, ready))) {
            news.add(ready);
          }
        });
    for (int from = 0; from < news.size(); from += TOPICS_PER_EVENT) {
      context.sendEventToSourceReader(
          reader,
          TopicsReadyEvent.of(news.subList(from, Math.min(news.size(), from + TOPICS_PER_EVENT))));
    }
  }

  /** A reader has heard of a topic before it gets a split of it. */
  private void assign() {
    Map<Integer, List<KafkaPartitionSplit>> assignment = new HashMap<>();
    unassigned.removeIf(
        split -> {
          int reader =
              Math.floorMod(
                  split.getTopic().hashCode() + (long) split.getPartition(),
                  context.currentParallelism());
          return told.containsKey(reader)
              && assignment.computeIfAbsent(reader, unused -> new ArrayList<>()).add(split);
        });
    if (!assignment.isEmpty()) {
      context.assignSplits(new SplitsAssignment<>(assignment));
    }
  }

  @Override
  public void addReader(int reader) {
    starts.incrementAndGet();
    told.put(reader, new HashMap<>());
    informed.remove(reader);
  }

  @Override
  public void addSplitsBack(List<KafkaPartitionSplit> splits, int reader) {
    told.remove(reader);
    restarts.failed(reader, clock.millis());
    splits.stream()
        .map(LoadSplit.class::cast)
        .filter(split -> horizons.all().containsKey(split.stored.collection()))
        .forEach(unassigned::add);
  }

  @Override
  public void handleSplitRequest(int reader, @Nullable String host) {
    // Splits are dealt out unasked.
  }

  @Override
  public LoadState snapshotState(long checkpointId) {
    return new LoadState(
        new TreeMap<>(horizons.all()), unassigned.stream().map(split -> split.stored).toList());
  }

  @Override
  public void notifyCheckpointComplete(long checkpointId) {
    checkpoints.completed();
  }

  @Override
  public void close() throws IOException {
    try {
      IOUtils.closeAll(opened);
    } catch (Exception e) {
      throw new IOException(e);
    }
  }
}
