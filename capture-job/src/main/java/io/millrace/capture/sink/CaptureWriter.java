package io.millrace.capture.sink;

import io.millrace.capture.change.Change;
import io.millrace.capture.change.ChangeBatch;
import io.millrace.capture.topics.SchemaRegistrar;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.flink.TaskResources;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.runtime.registry.SchemaRefusedException;
import io.millrace.schemas.binary.ByteSink;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.common.operators.ProcessingTimeService;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.metrics.MetricGroup;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.jspecify.annotations.Nullable;

/** Encodes each batch. It commits soon after it has sent records, and at every checkpoint. */
final class CaptureWriter implements SinkWriter<ChangeBatch> {
  /** Commits come less often where they would take more than this part of the writer's time. */
  private static final int COMMIT_SHARE = 4;

  private final Pipeline pipeline;
  private final TaskResources resources;
  private final SchemaRegistrar schemas;
  private final SchemaHolds holds;
  private final int subtask;
  private final Map<TopicEntry, EventEncoder> encoders = new HashMap<>();
  private final ByteSink scratch = new ByteSink();
  private final ProcessingTimeService timers;
  private @Nullable BatchProducer producer;
  private boolean commitScheduled;
  private long nextCommitAtMillis;

  CaptureWriter(
      Pipeline pipeline, TaskInfo task, MetricGroup metrics, ProcessingTimeService timers) {
    this.timers = timers;
    subtask = task.getIndexOfThisSubtask();
    this.pipeline = pipeline;
    var part =
        new StatusReporter.Part(
            Pipeline.Side.CAPTURE, "writer", subtask, task.getNumberOfParallelSubtasks());
    resources = TaskResources.open(pipeline, part, metrics);
    holds = new SchemaHolds(resources.control());
    schemas =
        new SchemaRegistrar(
            pipeline.kafka(), resources.control(), resources.retrier(), resources.clock());
  }

  @Override
  public void write(ChangeBatch batch, Context context) {
    try {
      // Not before the first batch: a job that is then refused would have fenced the rightful one.
      if (producer == null) {
        producer =
            new BatchProducer(
                pipeline, resources.control(), resources.retrier(), subtask, batch.term());
        resources.reporter().start();
      }
      BatchProducer open = producer;
      List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
      for (Map.Entry<TopicEntry, List<Change>> group : batch.changes().entrySet()) {
        encode(group.getKey(), group.getValue(), records, open);
      }
      open.send(batch, records);
      if (!records.isEmpty() && !commitScheduled) {
        commitScheduled = true;
        var unused = timers.registerTimer(nextCommitAtMillis, this::commitOnTime);
      }
    } catch (RuntimeException e) {
      throw resources.failure(e);
    }
  }

  private void encode(
      TopicEntry topic,
      List<Change> changes,
      List<ProducerRecord<byte[], byte[]>> records,
      BatchProducer open) {
    if (holds.leavesOut(topic)) {
      return;
    }
    EventEncoder encoder = encoders.computeIfAbsent(topic, this::encoderOf);
    try {
      // What is already sent should not wait on the registry, so a new schema commits it first.
      encoder.encode(changes, records, open::commit);
    } catch (SchemaRefusedException e) {
      holds.hold(topic, encoder, e);
    }
  }

  /** Flink calls this between batches, in the writer's own thread. */
  private void commitOnTime(long dueAtMillis) {
    commitScheduled = false;
    long start = timers.getCurrentProcessingTime();
    flush(false);
    long took = timers.getCurrentProcessingTime() - start;
    nextCommitAtMillis =
        start + Math.max(pipeline.job().commitInterval().toMillis(), COMMIT_SHARE * took);
  }

  private EventEncoder encoderOf(TopicEntry topic) {
    return new EventEncoder(
        pipeline.kafka(),
        schemas,
        topic,
        resources.reporter().of(topic.namespace()),
        resources.clock(),
        scratch);
  }

  @Override
  public void flush(boolean endOfInput) {
    try {
      if (producer != null) {
        producer.commit();
      }
      holds.retryIfDue();
    } catch (RuntimeException e) {
      throw resources.failure(e);
    }
  }

  @Override
  public void close() {
    if (producer != null) {
      producer.close();
    }
    resources.close();
  }
}
