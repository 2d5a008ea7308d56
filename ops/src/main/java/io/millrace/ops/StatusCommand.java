package io.millrace.ops;

import io.millrace.ops.status.Status;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;

@Command(
    name = "status",
    description = "Show each job's state, and each collection's phase, lag, misfits and errors.")
final class StatusCommand implements Callable<Integer> {
  @Mixin private PipelineArgument file;
  @Mixin private JsonOutput json;

  @Override
  public Integer call() throws InterruptedException {
    Status status = Status.read(file.read());
    if (json.wanted()) {
      JsonOutput.print(status);
    } else {
      System.out.println(status.text());
    }
    return status.healthy() ? ExitCode.OK : ExitCode.SOFTWARE;
  }
}
