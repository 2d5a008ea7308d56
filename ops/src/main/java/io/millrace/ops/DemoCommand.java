package io.millrace.ops;

import io.millrace.ops.demo.Demo;
import io.millrace.ops.embedded.StopSignal;
import io.millrace.schemas.MillraceException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;

@Command(name = "demo", description = "Sync a busy shop on local servers, query it and verify it.")
final class DemoCommand implements Callable<Integer> {
  @Option(names = "--keep", description = "Leave the servers and the pipeline running.")
  private boolean keep;

  @Option(
      names = "--dir",
      paramLabel = "DIR",
      defaultValue = ".millrace",
      description = "Where the demo makes its own folder. Default: ${DEFAULT-VALUE}")
  private Path dir;

  @Override
  public Integer call() throws IOException, InterruptedException {
    new Demo(newFolder(), StopSignal.install()).run(keep);
    return ExitCode.OK;
  }

  /** Always a new one, because the demo deletes it. */
  private Path newFolder() {
    try {
      Files.createDirectories(dir);
      int number = 1;
      while (Files.exists(dir.resolve("demo-" + number))) {
        number++;
      }
      return Files.createDirectory(dir.resolve("demo-" + number));
    } catch (IOException e) {
      throw new MillraceException(
          "Cannot make a folder in " + dir + ". Name another with --dir.", e);
    }
  }
}
