package io.millrace.capture.write;

import io.millrace.capture.read.Batch;
import io.millrace.schemas.pipeline.Pipeline;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;

/**
 * Writes batches to Kafka. It has no state of its own: what it has done is on the control topic.
 */
public final class CaptureSink implements Sink<Batch> {
  private static final long serialVersionUID = 1L;

  private final Pipeline pipeline;

  public CaptureSink(Pipeline pipeline) {
    this.pipeline = pipeline;
  }

  @Override
  public SinkWriter<Batch> createWriter(WriterInitContext context) {
    return new BatchWriter(pipeline, context.getTaskInfo(), context.metricGroup());
  }

  @Override
  @SuppressWarnings("deprecation")
  public SinkWriter<Batch> createWriter(InitContext context) {
    return new BatchWriter(pipeline, context.getTaskInfo(), context.metricGroup());
  }
}
