package io.millrace.ops;

import io.millrace.capture.CaptureJob;
import io.millrace.load.LoadJob;
import io.millrace.ops.embedded.EmbeddedFlink;
import io.millrace.ops.embedded.EmbeddedJob;
import io.millrace.ops.embedded.StopSignal;
import io.millrace.runtime.config.Pipeline.Side;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;

/** Runs one job, or both, on embedded Flink until it is asked to stop. */
abstract class JobCommand implements Callable<Integer> {
  private final Side[] sides;

  @Mixin private PipelineArgument file;

  private JobCommand(Side... sides) {
    this.sides = sides;
  }

  @Command(name = "capture", description = "Run the capture job: MongoDB to Kafka.")
  static final class Capture extends JobCommand {
    Capture() {
      super(Side.CAPTURE);
    }
  }

  @Command(name = "load", description = "Run the load job: Kafka to ClickHouse.")
  static final class Load extends JobCommand {
    Load() {
      super(Side.LOAD);
    }
  }

  @Command(name = "run", description = "Run both jobs: MongoDB to ClickHouse.")
  static final class Run extends JobCommand {
    Run() {
      super(Side.CAPTURE, Side.LOAD);
    }
  }

  @Override
  public Integer call() throws Exception {
    List<EmbeddedJob> jobs = Arrays.stream(sides).map(JobCommand::job).toList();
    new EmbeddedFlink(file.read(sides), jobs, StopSignal.install()).run();
    return ExitCode.OK;
  }

  private static EmbeddedJob job(Side side) {
    return switch (side) {
      case CAPTURE -> new EmbeddedJob("capture", CaptureJob::define);
      case LOAD ->
          new EmbeddedJob("load", (env, pipeline, unused) -> LoadJob.define(env, pipeline));
    };
  }
}
