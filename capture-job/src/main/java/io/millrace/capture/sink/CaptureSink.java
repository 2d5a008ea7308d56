package io.millrace.capture.sink;

import io.millrace.capture.change.ChangeBatch;
import io.millrace.runtime.config.Pipeline;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;

/**
 * Writes batches to Kafka. It has no state of its own: what it has done is on the control topic.
 */
public final class CaptureSink implements Sink<ChangeBatch> {
  private static final long serialVersionUID = 1L;

  private final Pipeline pipeline;

  public CaptureSink(Pipeline pipeline) {
    this.pipeline = pipeline;
  }

  @Override
  public SinkWriter<ChangeBatch> createWriter(WriterInitContext context) {
    return new CaptureWriter(
        pipeline, context.getTaskInfo(), context.metricGroup(), context.getProcessingTimeService());
  }

  @Override
  @SuppressWarnings("deprecation")
  public SinkWriter<ChangeBatch> createWriter(InitContext context) {
    return new CaptureWriter(
        pipeline, context.getTaskInfo(), context.metricGroup(), context.getProcessingTimeService());
  }
}
