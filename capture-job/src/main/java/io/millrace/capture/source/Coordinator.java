package io.millrace.capture.source;

import io.millrace.capture.Attempt;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.Restart;
import io.millrace.schemas.control.CheckpointClock;
import io.millrace.schemas.control.Figure;
import io.millrace.schemas.pipeline.Pipeline;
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

/** Starts the job up in the background, and then lets the connector's enumerator hand out work. */
final class Coordinator implements SplitEnumerator<SourceSplitBase, CaptureState> {
  private static final Logger LOG = LoggerFactory.getLogger(Coordinator.class);

  private record Started(
      IncrementalSourceEnumerator enumerator, Go go, Attempt attempt, KafkaAudit audit) {}

  private final Pipeline pipeline;
  private final Identity identity;
  private final SplitEnumeratorContext<SourceSplitBase> context;
  private final CheckpointClock checkpoints;
  private final Map<String, Namespace> unfinishedChunks = new HashMap<>();
  private CaptureState state;
  private @Nullable Supervisor supervisor;
  private @Nullable Started started;

  Coordinator(
      Pipeline pipeline,
      Identity identity,
      SplitEnumeratorContext<SourceSplitBase> context,
      CaptureState state) {
    this.pipeline = pipeline;
    this.identity = identity;
    this.context = context;
    this.state = state;
    checkpoints = new CheckpointClock(pipeline.job().checkpointInterval());
  }

  @Override
  public void start() {
    supervisor =
        new Supervisor(
            pipeline,
            identity,
            context,
            state,
            (attempt, ready) -> context.runInCoordinatorThread(() -> begin(attempt, ready)));
  }

  private void begin(Attempt attempt, Startup.Ready ready) {
    state = ready.state();
    var chunks = state.splits().getSnapshotPendingSplits();
    chunks
        .getRemainingSplits()
        .forEach(c -> unfinishedChunks.put(c.splitId(), Splits.namespace(c)));
    chunks.getAssignedSplits().forEach((id, c) -> unfinishedChunks.put(id, Splits.namespace(c)));
    unfinishedChunks.keySet().removeAll(chunks.getSplitFinishedOffsets().keySet());
    unfinishedChunks.values().forEach(name -> chunksLeft(attempt, name).incrementAndGet());
    checkpoints.completed();
    attempt.reporter().alsoStuckWhen(checkpoints::problem);

    IncrementalSourceEnumerator enumerator = Assignment.enumerator(state, context);
    enumerator.start();
    started = new Started(enumerator, Go.from(ready.committed()), attempt, ready.audit());
    List.copyOf(context.registeredReaders().keySet()).forEach(this::addReader);
  }

  @Override
  public void addReader(int subtask) {
    if (started != null) {
      context.sendEventToSourceReader(subtask, started.go());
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
    throw new Restart("A task has failed.");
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
        if (namespace != null && chunksLeft(started.attempt(), namespace).decrementAndGet() == 0) {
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
              started.audit().memory());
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

  private static AtomicLong chunksLeft(Attempt attempt, Namespace namespace) {
    return attempt.reporter().of(namespace).number(Figure.CHUNKS_LEFT);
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
