package io.millrace.load.source;

import static java.util.Objects.requireNonNull;

import io.millrace.load.Attempt;
import io.millrace.schemas.Background;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.control.CheckpointClock;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.pipeline.Pipeline;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.connector.source.SplitsAssignment;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.jspecify.annotations.Nullable;

/**
 * Finds topics, has their tables made, and deals out their partitions. Whatever waits on a server
 * runs in the background; Flink's own thread only changes state and talks to readers.
 */
final class Coordinator implements SplitEnumerator<KafkaPartitionSplit, LoadState> {
  private static final long FIND_EVERY_MILLIS = 200;
  private static final long WATCH_EVERY_MILLIS = 1000;

  private final Pipeline pipeline;
  private final SplitEnumeratorContext<KafkaPartitionSplit> context;
  private final Map<String, Watch> watches;
  private final List<LoadSplit> unassigned = new ArrayList<>();
  private final CheckpointClock clock;
  private final RestartLoop restarts = new RestartLoop();
  private final List<Background> threads = new ArrayList<>();
  private final List<Runnable> closers = new ArrayList<>();

  /** What each reader has been told since it started. */
  private final Map<Integer, Map<String, Opening>> told = new HashMap<>();

  /** Counts readers' starts, since what was found before one may be why it restarted. */
  private final AtomicLong starts = new AtomicLong();

  private volatile Map<String, Opening> openings = Map.of();
  private @Nullable Attempt attempt;

  Coordinator(
      Pipeline pipeline, SplitEnumeratorContext<KafkaPartitionSplit> context, LoadState state) {
    this.pipeline = pipeline;
    this.context = context;
    watches = new ConcurrentHashMap<>(state.watches());
    state.unassigned().forEach(stored -> unassigned.add(new LoadSplit(stored)));
    clock = new CheckpointClock(pipeline.job().checkpointInterval());
  }

  @Override
  public void start() {
    Attempt opened;
    try {
      opened = Attempt.open(pipeline, "coordinator", 0, 1, context.metricGroup());
    } catch (MillraceException e) {
      throw Attempt.forFlink(e);
    }
    attempt = opened;
    Opener opener = new Opener(opened.servers(), opened.reporter(), watches);
    opened.reporter().alsoStuckWhen(() -> opener.problem().or(clock::problem));
    Watcher watcher = new Watcher(opened.servers(), opened.reporter(), watches);
    Sweeper sweeper = new Sweeper(opened.servers(), opened.reporter(), watches);
    opened.reporter().alsoStuckWhen(sweeper::problem);
    opened.reporter().alsoStuckWhen(() -> restarts.problem(System.currentTimeMillis()));
    Consumer<Throwable> fail =
        cause -> {
          RuntimeException failure =
              opened.failure(cause instanceof Error ? new IllegalStateException(cause) : cause);
          context.runInCoordinatorThread(
              () -> {
                throw failure;
              });
        };
    closers.add(watcher::close);
    closers.add(opener::close);
    threads.add(new Background("open", FIND_EVERY_MILLIS, () -> find(opener), fail));
    threads.add(new Background("watch", WATCH_EVERY_MILLIS, watcher::look, fail));
    threads.add(
        new Background("sweep", WATCH_EVERY_MILLIS, () -> sweeper.sweepDue(openings), fail));
  }

  private void find(Opener opener) {
    long startsBefore = starts.get();
    Opener.Result found = opener.look(startsBefore);
    context.runInCoordinatorThread(() -> apply(found, startsBefore));
  }

  private void apply(Opener.Result found, long startsBefore) {
    openings = found.openings();
    found
        .newWatches()
        .forEach(
            (collection, watch) -> {
              Watch old = watches.get(collection);
              if (old == null || !old.topicId().equals(watch.topicId())) {
                watches.put(collection, watch);
                TopicEntry topic = requireNonNull(openings.get(collection)).topic();
                IntStream.range(0, topic.partitions())
                    .forEach(p -> unassigned.add(LoadSplit.fresh(topic, p)));
              } else {
                watches.merge(collection, watch, Watch::withTablesOf);
              }
            });
    if (startsBefore == starts.get()) {
      told.keySet().retainAll(context.registeredReaders().keySet());
      told.forEach(this::tell);
      assign();
    }
  }

  private void tell(int reader, Map<String, Opening> known) {
    List<Opening> news = new ArrayList<>();
    openings.forEach(
        (collection, opening) -> {
          if (!opening.equals(known.put(collection, opening))) {
            news.add(opening);
          }
        });
    if (!news.isEmpty()) {
      context.sendEventToSourceReader(reader, Opening.Message.of(news));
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
  }

  @Override
  public void addSplitsBack(List<KafkaPartitionSplit> splits, int reader) {
    told.remove(reader);
    restarts.failed(reader, System.currentTimeMillis());
    splits.forEach(split -> unassigned.add((LoadSplit) split));
  }

  @Override
  public void handleSplitRequest(int reader, @Nullable String host) {
    // Splits are dealt out unasked.
  }

  @Override
  public LoadState snapshotState(long checkpointId) {
    return new LoadState(
        new TreeMap<>(watches), unassigned.stream().map(split -> split.stored).toList());
  }

  @Override
  public void notifyCheckpointComplete(long checkpointId) {
    clock.completed();
  }

  @Override
  public void close() {
    if (attempt != null) {
      attempt.servers().patience().close();
      threads.forEach(Background::close);
      closers.forEach(Runnable::run);
      attempt.close();
    }
  }
}
