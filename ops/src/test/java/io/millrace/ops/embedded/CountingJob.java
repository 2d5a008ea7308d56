package io.millrace.ops.embedded;

import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.PipelineFile;
import io.millrace.schemas.MillraceException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/** A job for embedded Flink that counts, and prints what it restores and commits. */
final class CountingJob {
  enum Fault {
    NONE,
    ONCE,
    FOR_GOOD
  }

  private CountingJob() {}

  public static void main(String[] args) throws Exception {
    Pipeline pipeline = PipelineFile.read(args[0], Set.of(), Map.of());
    Fault fault = Fault.valueOf(args[1]);
    EmbeddedJob job =
        new EmbeddedJob("count", (env, file, instance) -> define(env, file, instance, fault));
    try {
      new EmbeddedFlink(pipeline, List.of(job), StopSignal.install()).run();
      System.exit(0);
    } catch (MillraceException e) {
      System.out.println(e.getMessage());
      System.exit(1);
    }
  }

  private static void define(
      StreamExecutionEnvironment env, Pipeline pipeline, String instance, Fault fault) {
    System.out.println("instance " + instance);
    env.setParallelism(1);
    env.enableCheckpointing(pipeline.job().checkpointInterval().toMillis());
    env.fromSequence(0, Long.MAX_VALUE - 1)
        .uid("numbers")
        .map(new Counter(fault))
        .uid("counter")
        .sinkTo(new DiscardingSink<>());
  }

  private static final class Counter extends RichMapFunction<Long, Long>
      implements CheckpointedFunction, CheckpointListener {
    private static final long serialVersionUID = 1L;

    private final Fault fault;
    private transient ListState<Long> state;
    private long count;
    private long saved;

    Counter(Fault fault) {
      this.fault = fault;
    }

    @Override
    public Long map(Long number) throws InterruptedException {
      if (fault == Fault.FOR_GOOD) {
        throw new SuppressRestartsException(new MillraceException("Broken.\nMend it."));
      }
      if (fault == Fault.ONCE && getRuntimeContext().getTaskInfo().getAttemptNumber() == 0) {
        throw new IllegalStateException("wrapper", new ArithmeticException("the root"));
      }
      Thread.sleep(1);
      return ++count;
    }

    @Override
    public void initializeState(FunctionInitializationContext context) throws Exception {
      state =
          context.getOperatorStateStore().getListState(new ListStateDescriptor<>("n", Long.class));
      state.get().forEach(restored -> count = restored);
      System.out.println("restored " + count);
    }

    @Override
    public void snapshotState(FunctionSnapshotContext context) throws Exception {
      saved = count;
      state.update(List.of(count));
    }

    @Override
    public void notifyCheckpointComplete(long id) {
      if (saved > 0) {
        System.out.println("committed " + saved);
      }
    }
  }
}
