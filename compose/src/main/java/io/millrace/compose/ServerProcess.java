package io.millrace.compose;

import java.io.File;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** One server process, detached from the JVM that starts it. */
public final class ServerProcess {
  private static final Duration PORT_RELEASE_LIMIT = Duration.ofSeconds(10);

  private final String title;
  private final ServerDirectory home;
  private final PidFile pidFile;
  private final ServerSpec spec;
  private final Downloads downloads;

  public ServerProcess(String title, Path folder, ServerSpec spec, Downloads downloads) {
    this.title = title;
    this.home = new ServerDirectory(FileUtils.folder(folder));
    this.pidFile = new PidFile(home);
    this.spec = spec;
    this.downloads = downloads;
  }

  /** Starts the server unless it runs, and returns once it answers. */
  public void start() {
    if (pid().isPresent()) {
      awaitAnswer(() -> pid().isPresent());
      return;
    }
    FileUtils.folder(home.data());
    List<String> command = spec.prepare(home, downloads);
    awaitFreePorts();
    Process process = launch(command);
    pidFile.write(process.pid());
    awaitAnswer(process::isAlive);
  }

  public Optional<Long> pid() {
    return pidFile.process().map(ProcessHandle::pid);
  }

  /** Sends SIGKILL, and returns once the process is gone and its ports are free. */
  public void kill() {
    if (pid().isPresent()) {
      pidFile.kill();
      // The sockets of a killed process close a moment after it stops being visible.
      awaitFreePorts();
    }
  }

  /** The port that clients connect to. */
  public int port() {
    return spec.ports().get(0);
  }

  public ServerDirectory directory() {
    return home;
  }

  /** Throws if the server is not running, so that no signal is lost unnoticed. */
  public void signal(String name) {
    if (pid().isEmpty()) {
      throw new StackException(
          "Cannot send SIG%s to %s: it is not running.".formatted(name, title));
    }
    pidFile.signal(name);
  }

  private void awaitFreePorts() {
    for (int port : spec.ports()) {
      if (!Await.until(PORT_RELEASE_LIMIT, () -> Loopback.isFree(port))) {
        throw new StackException(
            "Another program is using port %d of %s.\nStop that program, or use a new folder."
                .formatted(port, title));
      }
    }
  }

  private Process launch(List<String> command) {
    List<String> detached = new ArrayList<>(newSession());
    detached.addAll(command);
    try {
      return new ProcessBuilder(detached)
          .directory(home.path().toFile())
          .redirectInput(new File("/dev/null"))
          .redirectErrorStream(true)
          .redirectOutput(Redirect.appendTo(home.log().toFile()))
          .start();
    } catch (IOException e) {
      throw new StackException("Cannot start %s: %s".formatted(title, e.getMessage()));
    }
  }

  /** Puts a command beyond the reach of the terminal's Ctrl-C. Both ways keep the process id. */
  private static List<String> newSession() {
    // macOS has no setsid program.
    Path program = Executable.require("Install util-linux or Perl.", "setsid", "perl").program();
    return program.endsWith("setsid")
        ? List.of(program.toString())
        : List.of(program.toString(), "-MPOSIX", "-e", "setsid; exec @ARGV or die $!", "--");
  }

  private void awaitAnswer(BooleanSupplier alive) {
    boolean settled = Await.until(Await.START_LIMIT, () -> !alive.getAsBoolean() || spec.answers());
    if (!alive.getAsBoolean()) {
      throw failure("exited while starting");
    }
    if (!settled) {
      throw failure("did not answer within " + Await.START_LIMIT.toSeconds() + " s");
    }
  }

  private StackException failure(String what) {
    return new StackException(
        "%s %s. Its log, %s, ends:\n%s"
            .formatted(title, what, home.log(), FileUtils.tail(home.log())));
  }
}
