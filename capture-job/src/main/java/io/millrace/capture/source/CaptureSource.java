package io.millrace.capture.source;

import io.millrace.capture.cdc.Splits;
import io.millrace.capture.change.ChangeBatch;
import io.millrace.capture.lease.JobIdentity;
import io.millrace.runtime.config.Pipeline;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.cdc.connectors.base.source.meta.split.SourceSplitBase;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/** Flink CDC's chunk planning, split assignment and split state, with Millrace's read path. */
public final class CaptureSource implements Source<ChangeBatch, SourceSplitBase, CaptureState> {
  private static final long serialVersionUID = 1L;

  private final Pipeline pipeline;
  private final JobIdentity identity;

  public CaptureSource(Pipeline pipeline, JobIdentity identity) {
    this.pipeline = pipeline;
    this.identity = identity;
  }

  @Override
  public Boundedness getBoundedness() {
    return Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public SourceReader<ChangeBatch, SourceSplitBase> createReader(SourceReaderContext context) {
    return new CaptureReader(pipeline, context);
  }

  @Override
  public SplitEnumerator<SourceSplitBase, CaptureState> createEnumerator(
      SplitEnumeratorContext<SourceSplitBase> context) {
    return restoreEnumerator(context, CaptureState.NONE);
  }

  @Override
  public SplitEnumerator<SourceSplitBase, CaptureState> restoreEnumerator(
      SplitEnumeratorContext<SourceSplitBase> context, CaptureState state) {
    return new CaptureEnumerator(pipeline, identity, context, state);
  }

  @Override
  public SimpleVersionedSerializer<SourceSplitBase> getSplitSerializer() {
    return new Splits.Serializer();
  }

  @Override
  public SimpleVersionedSerializer<CaptureState> getEnumeratorCheckpointSerializer() {
    return new CaptureState.Serializer();
  }
}
