package io.millrace.capture.source;

import io.millrace.capture.cdc.Splits;
import io.millrace.capture.change.BatchOutput;
import io.millrace.capture.change.ChangeBatch;
import io.millrace.capture.change.ChunkProgress;
import io.millrace.capture.change.CommittedProgress;
import io.millrace.capture.change.DuplicateIds;
import io.millrace.capture.mask.MaskResolver;
import io.millrace.capture.mongo.CausalReader;
import io.millrace.capture.mongo.Mongo;
import io.millrace.capture.resync.ResyncFactory;
import io.millrace.capture.resync.ResyncScheduler;
import io.millrace.capture.snapshot.Chunk;
import io.millrace.capture.snapshot.ChunkScan;
import io.millrace.capture.snapshot.SnapshotEmitter;
import io.millrace.capture.stream.CollectionTracker;
import io.millrace.capture.stream.PostImageLookup;
import io.millrace.capture.stream.StreamMonitor;
import io.millrace.capture.stream.StreamReader;
import io.millrace.capture.topics.TopicProvisioner;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.SourceSettings;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.flink.TaskResources;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.runtime.registry.Registry;
import io.millrace.runtime.registry.Subjects;
import io.millrace.runtime.retry.BackgroundLoop;
import io.millrace.runtime.retry.Failures;
import java.time.Clock;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.cdc.connectors.base.source.meta.split.SourceSplitBase;
import org.apache.flink.connector.base.source.reader.synchronization.FutureCompletingBlockingQueue;
import org.jspecify.annotations.Nullable;

/** A subtask's reading thread. It fetches the next batch while Flink's thread encodes this one. */
final class BatchFetcher implements BatchOutput, AutoCloseable {
  private static final int BATCHES_AHEAD = 2;

  /** A longer silence is taken for a connection that has died. */
  private static final Duration SILENCE = Duration.ofSeconds(30);

  /** What the thread hands over, in order. */
  sealed interface Fetched {}

  record Read(ChangeBatch batch) implements Fetched {}

  record Finished(String splitId) implements Fetched {}

  private final Pipeline pipeline;
  private final SourceReaderContext context;
  private final BlockingQueue<SourceSplitBase> splits = new LinkedBlockingQueue<>();
  private final FutureCompletingBlockingQueue<Fetched> fetched =
      new FutureCompletingBlockingQueue<>(BATCHES_AHEAD);
  private @Nullable TaskResources resources;
  private String term = "";
  private @Nullable BackgroundLoop thread;
  private volatile @Nullable Throwable failure;
  private volatile long committed;
  private long emitted;

  BatchFetcher(Pipeline pipeline, SourceReaderContext context) {
    this.pipeline = pipeline;
    this.context = context;
  }

  void start(CommittedProgress from) {
    var part =
        new StatusReporter.Part(
            Pipeline.Side.CAPTURE,
            "reader",
            context.getIndexOfSubtask(),
            context.currentParallelism());
    TaskResources opened = TaskResources.open(pipeline, part, context.metricGroup());
    resources = opened;
    term = from.term();
    opened.reporter().start();
    thread =
        new BackgroundLoop(
            "fetch",
            0,
            () -> run(opened, from),
            cause -> {
              failure = cause;
              fetched.notifyAvailable();
            });
  }

  void read(SourceSplitBase split) {
    splits.add(split);
  }

  @Nullable Fetched poll() {
    Fetched next = fetched.poll();
    if (failure != null && resources != null) {
      throw resources.failure(failure);
    }
    return next;
  }

  CompletableFuture<Void> available() {
    return fetched.getAvailabilityFuture();
  }

  void committed(long batches) {
    committed = batches;
  }

  @Override
  public ChangeBatch newBatch() {
    return new ChangeBatch(term);
  }

  @Override
  public long emit(ChangeBatch batch) {
    handOver(new Read(batch));
    return ++emitted;
  }

  @Override
  public boolean isCommitted(long batch) {
    return batch <= committed;
  }

  private void run(TaskResources task, CommittedProgress from) {
    SourceSettings source = pipeline.source();
    try (Mongo mongo = Mongo.open(source, task.retrier(), SILENCE.plus(source.pollAwait()));
        CausalReader reader = new CausalReader(mongo)) {
      ControlTopic control = task.control().refresh();
      var masks =
          new MaskResolver(
              pipeline.transforms(),
              source.selection(),
              control,
              mongo,
              from.position().clusterTime());
      var emitter =
          new SnapshotEmitter(reader, masks, new DuplicateIds(task.reporter()), task.clock());
      // Starts the writer, which then reports even if this subtask never gets a split.
      emit(newBatch());
      SourceSplitBase split = splits.take();
      for (; split.isSnapshotSplit(); split = splits.take()) {
        Chunk chunk = Splits.chunk(split.asSnapshotSplit());
        ChunkProgress progress = from.chunks().get(chunk.name());
        if (progress == null || !progress.done()) {
          new ChunkScan(source, reader, emitter, chunk, progress == null ? null : progress.lastId())
              .run(from.position().run(), control.topics(), this);
        }
        handOver(new Finished(split.splitId()));
      }
      try (StreamReader stream = openStream(task, mongo, reader, masks, emitter, from)) {
        while (!Thread.currentThread().isInterrupted()) {
          stream.step();
        }
      }
    } catch (InterruptedException e) {
      throw Failures.unchecked(e);
    }
  }

  private StreamReader openStream(
      TaskResources task,
      Mongo mongo,
      CausalReader reader,
      MaskResolver masks,
      SnapshotEmitter emitter,
      CommittedProgress from) {
    SourceSettings source = pipeline.source();
    ControlTopic control = task.control();
    StatusReporter reporter = task.reporter();
    Clock clock = task.clock();
    var subjects = new Subjects(control, new Registry(pipeline.kafka()), task.retrier());
    var factory = new ResyncFactory(source, reader, emitter, control.brokers(), subjects, clock);
    var resyncs = new ResyncScheduler(source, factory, masks, control.topics(), reporter, clock);
    var monitor = new StreamMonitor(mongo, source.pollAwait(), reporter, clock);
    var topics = new TopicProvisioner(control, masks, clock);
    var collections =
        new CollectionTracker(source.selection(), control, topics, masks, resyncs, monitor);
    var lookup = new PostImageLookup(reader, masks, reporter, source::demandsImages);
    return new StreamReader(source, mongo, lookup, collections, resyncs, monitor, this, from);
  }

  private void handOver(Fetched next) {
    try {
      fetched.put(0, next);
    } catch (InterruptedException e) {
      throw Failures.unchecked(e);
    }
  }

  @Override
  public void close() {
    if (thread != null) {
      thread.close();
    }
    if (resources != null) {
      resources.close();
    }
  }
}
