package io.millrace.load.sink;

import io.millrace.load.Attempt;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.control.Figure;
import io.millrace.schemas.pipeline.Pipeline;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.common.operators.ProcessingTimeService;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;

/** One subtask's writer. Flink calls it, and its timer, from one thread. */
final class LoadWriter implements SinkWriter<Delivery> {
  private static final long MIN_TICK_MILLIS = 10;
  private static final long MAX_TICK_MILLIS = 200;

  private final Attempt attempt;
  private final Loader loader;
  private final DeadLetters deadLetters;
  private final ProcessingTimeService timers;
  private final long tickMillis;

  LoadWriter(Pipeline pipeline, WriterInitContext context) {
    TaskInfo task = context.getTaskInfo();
    int parallelism = task.getNumberOfParallelSubtasks();
    int index = task.getIndexOfThisSubtask();
    try {
      attempt = Attempt.open(pipeline, "writer", index, parallelism, context.metricGroup());
    } catch (MillraceException e) {
      throw Attempt.forFlink(e);
    }
    loader = new Loader(attempt.servers(), attempt.reporter(), parallelism);
    deadLetters = new DeadLetters(attempt.servers());
    timers = context.getProcessingTimeService();
    long age = pipeline.sink().batch().maxAge().toMillis();
    tickMillis = Math.max(MIN_TICK_MILLIS, Math.min(MAX_TICK_MILLIS, age / 5));
    scheduleTick();
  }

  @Override
  public void write(Delivery delivery, Context context) {
    try {
      if (!loader.write(delivery.record, delivery.feed)) {
        deadLetters.add(delivery.record);
        attempt
            .reporter()
            .of(delivery.feed.topic().namespace())
            .number(Figure.DEAD_LETTERS)
            .incrementAndGet();
      }
    } catch (RuntimeException e) {
      throw attempt.failure(e);
    }
  }

  @Override
  public void flush(boolean endOfInput) {
    try {
      loader.flush();
      deadLetters.flush();
    } catch (RuntimeException e) {
      throw attempt.failure(e);
    }
  }

  private void scheduleTick() {
    var unused = timers.registerTimer(timers.getCurrentProcessingTime() + tickMillis, this::tick);
  }

  private void tick(long nowMillis) {
    try {
      loader.sendOld();
    } catch (RuntimeException e) {
      throw attempt.failure(e);
    }
    scheduleTick();
  }

  @Override
  public void close() {
    loader.close();
    deadLetters.close();
    attempt.close();
  }
}
