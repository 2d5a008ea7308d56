package io.millrace.compose;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** An installed program that does one piece of work and exits. */
public record Executable(Path program) {
  private static final int TIME_LIMIT_MINUTES = 30;

  /** The first of these programs that is on the PATH. */
  public static Optional<Executable> find(String... names) {
    String[] folders = System.getenv().getOrDefault("PATH", "").split(File.pathSeparator, -1);
    return Arrays.stream(names)
        .flatMap(name -> Arrays.stream(folders).map(folder -> Path.of(folder, name)))
        .filter(path -> Files.isRegularFile(path) && Files.isExecutable(path))
        .map(path -> new Executable(path.toAbsolutePath()))
        .findFirst();
  }

  public static Executable require(String howToGetIt, String... names) {
    return find(names)
        .orElseThrow(
            () ->
                new StackException(
                    "Cannot find %s on the PATH.\n%s"
                        .formatted(String.join(" or ", names), howToGetIt)));
  }

  /** A program that comes with the running JDK. */
  public static Executable ofJdk(String name) {
    return new Executable(Path.of(System.getProperty("java.home"), "bin", name));
  }

  /** Runs in the given folder, and fails with the end of the program's output. */
  public void run(Path folder, Object... arguments) {
    List<String> command = new ArrayList<>(List.of(program.toString()));
    Arrays.stream(arguments).map(Object::toString).forEach(command::add);
    Path log = folder.resolve(program.getFileName() + ".log");
    try {
      Process process =
          new ProcessBuilder(command)
              .directory(folder.toFile())
              .redirectInput(new File("/dev/null"))
              .redirectErrorStream(true)
              .redirectOutput(log.toFile())
              .start();
      try {
        if (!process.waitFor(TIME_LIMIT_MINUTES, TimeUnit.MINUTES) || process.exitValue() != 0) {
          throw new StackException(
              "%s failed. Its output, in %s, ends:\n%s"
                  .formatted(program.getFileName(), log, FileUtils.tail(log)));
        }
      } finally {
        process.destroyForcibly();
      }
    } catch (IOException e) {
      throw new StackException("Cannot run %s: %s".formatted(program, e.getMessage()));
    } catch (InterruptedException e) {
      throw Await.interrupted();
    }
  }
}
