package io.millrace.capture.source;

import io.millrace.capture.cdc.ChunkAssigner;
import io.millrace.capture.cdc.Splits;
import io.millrace.capture.lease.JobIdentity;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.metrics.CheckpointMonitor;
import io.millrace.runtime.metrics.Metric;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.runtime.retry.RestartException;
import io.millrace.schemas.names.Namespace;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.cdc.connectors.base.source.assigner.state.HybridPendingSplitsState;
import org.apache.flink.cdc.connectors.base.source.enumerator.IncrementalSourceEnumerator;
import org.apache.flink.cdc.connectors.base.source.meta.events.FinishedSnapshotSplitsReportEvent;
import org.apache.flink.cdc.connectors.base.source.meta.split.SourceSplitBase;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Starts the job up in the background, and then lets the connector's enumerator hand out work. Only
 * Flink's coordinator thread touches its state.
 */
final class CaptureEnumerator implements SplitEnumerator<SourceSplitBase, CaptureState> {
  private static final Logger LOG = LoggerFactory.getLogger(CaptureEnumerator.class);

  private record Started(
      IncrementalSourceEnumerator enumerator, StartEvent event, StatusReporter reporter) {}

  private final Pipeline pipeline;
  private final JobIdentity identity;
  private final SplitEnumeratorContext<SourceSplitBase> context;
  private final CheckpointMonitor checkpoints;
  private final Map<String, Namespace> unfinishedChunks = new HashMap<>();
  private CaptureState state;
  private @Nullable Supervisor supervisor;
  private @Nullable Started started;

  CaptureEnumerator(
      Pipeline pipeline,
      JobIdentity identity,
      SplitEnumeratorContext<SourceSplitBase> context,
      CaptureState state) {
    this.pipeline = pipeline;
    this.identity = identity;
    this.context = context;
    this.state = state;
    checkpoints = new CheckpointMonitor(pipeline.job().checkpointInterval());
  }

  @Override
  public void start() {
    supervisor =
        new Supervisor(
            pipeline, identity, context, state, this::begin, seen -> state = state.with(seen));
  }

  private void begin(StatusReporter reporter, Startup.Ready ready) {
    state = ready.state();
    var chunks = state.splits().getSnapshotPendingSplits();
    chunks
        .getRemainingSplits()
        .forEach(c -> unfinishedChunks.put(c.splitId(), Splits.namespace(c)));
    chunks.getAssignedSplits().forEach((id, c) -> unfinishedChunks.put(id, Splits.namespace(c)));
    unfinishedChunks.keySet().removeAll(chunks.getSplitFinishedOffsets().keySet());
    unfinishedChunks.values().forEach(name -> chunksLeft(reporter, name).incrementAndGet());
    checkpoints.completed();
    reporter.alsoStuckWhen(checkpoints::problem);

    IncrementalSourceEnumerator enumerator =
        ChunkAssigner.enumerator(state.origin(), state.splits(), context);
    enumerator.start();
    started = new Started(enumerator, StartEvent.from(ready.committed()), reporter);
    List.copyOf(context.registeredReaders().keySet()).forEach(this::addReader);
  }

  @Override
  public void addReader(int subtask) {
    if (started != null) {
      context.sendEventToSourceReader(subtask, started.event());
    }
  }

  @Override
  public void handleSplitRequest(int subtask, @Nullable String host) {
    if (started != null) {
      started.enumerator().handleSplitRequest(subtask, host);
    }
  }

  /** What Kafka has committed is known only once every writer is fenced, so all start again. */
  @Override
  public void addSplitsBack(List<SourceSplitBase> splits, int subtask) {
    throw new RestartException("A task has failed.");
  }

  @Override
  public void handleSourceEvent(int subtask, SourceEvent event) {
    if (started == null) {
      return;
    }
    started.enumerator().handleSourceEvent(subtask, event);
    if (event instanceof FinishedSnapshotSplitsReportEvent report) {
      for (String chunk : report.getFinishedOffsets().keySet()) {
        Namespace namespace = unfinishedChunks.remove(chunk);
        if (namespace != null && chunksLeft(started.reporter(), namespace).decrementAndGet() == 0) {
          LOG.info("Read the snapshot of {}", namespace);
        }
      }
    }
  }

  @Override
  public CaptureState snapshotState(long checkpointId) {
    if (started != null) {
      var splits = (HybridPendingSplitsState) started.enumerator().snapshotState(checkpointId);
      // Once the stream is assigned nothing changes, and the same object is not serialized again.
      state =
          new CaptureState(
              state.origin(),
              state.splits().isStreamSplitAssigned() ? state.splits() : splits,
              state.kafka());
    }
    return state;
  }

  @Override
  public void notifyCheckpointComplete(long checkpointId) {
    checkpoints.completed();
    if (started != null) {
      started.enumerator().notifyCheckpointComplete(checkpointId);
    }
  }

  private static AtomicLong chunksLeft(StatusReporter reporter, Namespace namespace) {
    return reporter.of(namespace).number(Metric.CHUNKS_LEFT);
  }

  @Override
  public void close() throws IOException {
    if (supervisor != null) {
      supervisor.close();
    }
    if (started != null) {
      started.enumerator().close();
    }
  }
}
