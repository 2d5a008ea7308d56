package io.millrace.capture.source;

import io.millrace.capture.cdc.Splits;
import io.millrace.capture.change.ChangeBatch;
import io.millrace.capture.change.CommittedProgress;
import io.millrace.runtime.config.Pipeline;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.cdc.connectors.base.source.meta.events.FinishedSnapshotSplitsAckEvent;
import org.apache.flink.cdc.connectors.base.source.meta.events.FinishedSnapshotSplitsReportEvent;
import org.apache.flink.cdc.connectors.base.source.meta.split.SourceSplitBase;
import org.apache.flink.core.io.InputStatus;

/**
 * One subtask's side of the source, in Flink's thread. It keeps a split until the coordinator has
 * acknowledged it. A restored split goes on from what Kafka has committed of it.
 */
final class CaptureReader implements SourceReader<ChangeBatch, SourceSplitBase> {
  private final SourceReaderContext context;
  private final BatchFetcher fetcher;
  private final Map<String, SourceSplitBase> splits = new LinkedHashMap<>();
  private boolean started;
  private int unread;
  private long origin;
  private long batches;

  CaptureReader(Pipeline pipeline, SourceReaderContext context) {
    this.context = context;
    fetcher = new BatchFetcher(pipeline, context);
  }

  @Override
  public void start() {}

  @Override
  public void addSplits(List<SourceSplitBase> added) {
    added.forEach(split -> splits.put(split.splitId(), split));
    if (started) {
      added.forEach(this::read);
    }
  }

  @Override
  public void handleSourceEvents(SourceEvent event) {
    if (event instanceof StartEvent start && !started) {
      started = true;
      CommittedProgress committed = start.committed();
      origin = committed.position().clusterTime();
      splits.values().removeIf(split -> !Splits.run(split).equals(committed.position().run()));
      fetcher.start(committed);
      // The stream never ends, so it goes last.
      splits.values().stream()
          .sorted(Comparator.comparing(SourceSplitBase::isStreamSplit))
          .forEach(this::read);
      askForMore();
    } else if (event instanceof FinishedSnapshotSplitsAckEvent ack) {
      ack.getFinishedSplits().forEach(splits::remove);
    }
  }

  @Override
  public InputStatus pollNext(ReaderOutput<ChangeBatch> output) {
    BatchFetcher.Fetched next = fetcher.poll();
    if (next instanceof BatchFetcher.Read read) {
      output.collect(read.batch());
      batches++;
    } else if (next instanceof BatchFetcher.Finished finished) {
      context.sendSourceEventToCoordinator(
          new FinishedSnapshotSplitsReportEvent(Map.of(finished.splitId(), Splits.offset(origin))));
      unread--;
      askForMore();
    }
    return next == null ? InputStatus.NOTHING_AVAILABLE : InputStatus.MORE_AVAILABLE;
  }

  @Override
  public CompletableFuture<Void> isAvailable() {
    return fetcher.available();
  }

  /** The writer, chained to this reader, has just committed. */
  @Override
  public List<SourceSplitBase> snapshotState(long checkpointId) {
    fetcher.committed(batches);
    return new ArrayList<>(splits.values());
  }

  @Override
  public void notifyNoMoreSplits() {}

  private void read(SourceSplitBase split) {
    unread++;
    fetcher.read(split);
  }

  private void askForMore() {
    if (unread == 0) {
      context.sendSplitRequest();
    }
  }

  @Override
  public void close() {
    fetcher.close();
  }
}
