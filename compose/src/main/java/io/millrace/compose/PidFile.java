package io.millrace.compose;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/** Finds and signals the process of a home folder, whichever JVM started it. */
record PidFile(ServerDirectory home) {
  private static final Duration EXIT_LIMIT = Duration.ofSeconds(20);

  void write(long pid) {
    FileUtils.write(file(), pid + "\n");
  }

  /**
   * The process, if it still runs. The number alone proves nothing: it may have been reused, or
   * belong to a zombie, which has no command line.
   */
  Optional<ProcessHandle> process() {
    String pid = Files.exists(file()) ? FileUtils.read(file()).strip() : "";
    if (!pid.matches("[0-9]{1,18}")) {
      return Optional.empty();
    }
    return ProcessHandle.of(Long.parseLong(pid))
        .filter(process -> process.info().commandLine().orElse("").contains(home.path() + "/"));
  }

  /** A process that ends just before the signal arrives is no error. */
  void signal(String name) {
    process()
        .ifPresent(
            process ->
                new Executable(Path.of("/bin/sh"))
                    .run(
                        home.path(),
                        "-c",
                        "kill -s %s %2$d || ! kill -0 %2$d".formatted(name, process.pid())));
  }

  /** Asks the process to end, and kills it if it does not. */
  void stop() {
    // A paused process would not act on the request.
    signal("CONT");
    process().ifPresent(ProcessHandle::destroy);
    if (!exits()) {
      kill();
    }
  }

  void kill() {
    process().ifPresent(ProcessHandle::destroyForcibly);
    if (!exits()) {
      throw new StackException(
          "The process named in %s outlived SIGKILL. Does another user own it?".formatted(file()));
    }
  }

  private boolean exits() {
    return Await.until(EXIT_LIMIT, () -> process().isEmpty());
  }

  private Path file() {
    return home.file("pid");
  }
}
