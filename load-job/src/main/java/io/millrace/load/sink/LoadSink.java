package io.millrace.load.sink;

import io.millrace.runtime.config.Pipeline;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;

/**
 * Writes to ClickHouse. It has no state: a checkpoint completes only once every earlier row is
 * stored, and a row that is stored again after a restart has the same version as before.
 */
public final class LoadSink implements Sink<RoutedRecord> {
  private static final long serialVersionUID = 1L;

  private final Pipeline pipeline;

  public LoadSink(Pipeline pipeline) {
    this.pipeline = pipeline;
  }

  @Override
  public SinkWriter<RoutedRecord> createWriter(WriterInitContext context) {
    return new LoadWriter(pipeline, context);
  }

  @Override
  @SuppressWarnings("deprecation")
  public SinkWriter<RoutedRecord> createWriter(InitContext context) {
    throw new UnsupportedOperationException("Flink 1.20 calls the other createWriter");
  }
}
