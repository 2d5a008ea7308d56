package io.millrace.capture.write;

import io.millrace.capture.Attempt;
import io.millrace.capture.read.Batch;
import io.millrace.capture.read.Change;
import io.millrace.capture.topics.SchemaKeeper;
import io.millrace.schemas.binary.ByteSink;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.pipeline.Pipeline;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.metrics.MetricGroup;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.jspecify.annotations.Nullable;

/** Encodes each batch, and commits at every checkpoint. */
final class BatchWriter implements SinkWriter<Batch> {
  private final Attempt attempt;
  private final SchemaKeeper schemas;
  private final int subtask;
  private final Map<TopicEntry, EventEncoder> encoders = new HashMap<>();
  private final ByteSink scratch = new ByteSink();
  private @Nullable Transactions transactions;

  BatchWriter(Pipeline pipeline, TaskInfo task, MetricGroup metrics) {
    subtask = task.getIndexOfThisSubtask();
    attempt =
        Attempt.open(pipeline, "writer", subtask, task.getNumberOfParallelSubtasks(), metrics);
    schemas = new SchemaKeeper(attempt);
  }

  @Override
  public void write(Batch batch, Context context) {
    try {
      // Not before the first batch: a job that is then refused would have fenced the rightful one.
      if (transactions == null) {
        transactions = new Transactions(attempt, subtask, batch.term());
        attempt.reporter().start();
      }
      Transactions open = transactions;
      List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
      for (Map.Entry<TopicEntry, List<Change>> group : batch.changes().entrySet()) {
        // What is already sent should not wait on the registry, so a new schema commits it first.
        encoders
            .computeIfAbsent(
                group.getKey(), topic -> new EventEncoder(attempt, schemas, topic, scratch))
            .encode(group.getValue(), records, open::commit);
      }
      open.send(batch, records);
    } catch (RuntimeException e) {
      throw attempt.failure(e);
    }
  }

  @Override
  public void flush(boolean endOfInput) {
    try {
      if (transactions != null) {
        transactions.commit();
      }
    } catch (RuntimeException e) {
      throw attempt.failure(e);
    }
  }

  @Override
  public void close() {
    if (transactions != null) {
      transactions.close();
    }
    attempt.close();
  }
}
