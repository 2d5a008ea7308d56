package io.millrace.load.sink;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.flink.TaskResources;
import io.millrace.runtime.metrics.Metric;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.runtime.registry.Registry;
import io.millrace.runtime.registry.Subjects;
import io.millrace.schemas.MillraceException;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.common.operators.ProcessingTimeService;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;

/** One subtask's writer. Flink calls it, and its timer, from one thread. */
final class LoadWriter implements SinkWriter<RoutedRecord> {
  private static final long TICK_MILLIS = 25;

  private final TaskResources resources;
  private final ClickHouse clickHouse;
  private final RecordLoader loader;
  private final DeadLetters deadLetters;
  private final ProcessingTimeService timers;

  LoadWriter(Pipeline pipeline, WriterInitContext context) {
    TaskInfo task = context.getTaskInfo();
    int parallelism = task.getNumberOfParallelSubtasks();
    int index = task.getIndexOfThisSubtask();
    var part = new StatusReporter.Part(Pipeline.Side.LOAD, "writer", index, parallelism);
    resources = TaskResources.open(pipeline, part, context.metricGroup());
    try {
      clickHouse = new ClickHouse(pipeline.sink(), resources.retrier());
    } catch (MillraceException e) {
      resources.close();
      throw TaskResources.forFlink(e);
    }
    resources.reporter().start();
    ControlTopic control = resources.control();
    var subjects = new Subjects(control, new Registry(pipeline.kafka()), resources.retrier());
    loader =
        new RecordLoader(
            pipeline,
            clickHouse,
            control,
            subjects,
            resources.reporter(),
            resources.clock(),
            parallelism,
            RecordLoader.Use.JOB);
    deadLetters = new DeadLetters(pipeline.name(), control);
    timers = context.getProcessingTimeService();

    scheduleTick();
  }

  @Override
  public void write(RoutedRecord routed, Context context) {
    try {
      // A table that catches up meets again what is already among the dead letters.
      if (!loader.write(routed.record, routed.route, routed.takers)
          && routed.takers == TableTarget.State.FOLLOWING) {
        deadLetters.add(routed.record);
        resources
            .reporter()
            .of(routed.route.topic().namespace())
            .number(Metric.DEAD_LETTERS)
            .incrementAndGet();
      }
    } catch (RuntimeException e) {
      throw resources.failure(e);
    }
  }

  @Override
  public void flush(boolean endOfInput) {
    try {
      loader.flush();
      deadLetters.flush();
    } catch (RuntimeException e) {
      throw resources.failure(e);
    }
  }

  private void scheduleTick() {
    var unused = timers.registerTimer(timers.getCurrentProcessingTime() + TICK_MILLIS, this::tick);
  }

  private void tick(long nowMillis) {
    try {
      loader.sendDue(nowMillis);
    } catch (RuntimeException e) {
      throw resources.failure(e);
    }
    scheduleTick();
  }

  @Override
  public void close() {
    loader.close();
    deadLetters.close();
    resources.close();
    clickHouse.close();
  }
}
