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
final class Daemon {
  private static final Duration PORT_RELEASE_LIMIT = Duration.ofSeconds(10);

  private final String title;
  private final Home home;
  private final PidFile pidFile;
  private final Recipe recipe;
  private final Downloads downloads;

  Daemon(String title, Path folder, Recipe recipe, Downloads downloads) {
    this.title = title;
    this.home = new Home(Disk.folder(folder));
    this.pidFile = new PidFile(home);
    this.recipe = recipe;
    this.downloads = downloads;
  }

  /** Starts the server unless it runs, and returns once it answers. */
  void start() {
    if (pid().isPresent()) {
      awaitAnswer(() -> pid().isPresent());
      return;
    }
    Disk.folder(home.data());
    List<String> command = recipe.prepare(home, downloads);
    awaitFreePorts();
    Process process = launch(command);
    pidFile.write(process.pid());
    awaitAnswer(process::isAlive);
  }

  Optional<Long> pid() {
    return pidFile.process().map(ProcessHandle::pid);
  }

  void kill() {
    if (pid().isPresent()) {
      pidFile.kill();
      // The sockets of a killed process close a moment after it stops being visible.
      awaitFreePorts();
    }
  }

  void pause() {
    signal("STOP");
  }

  void resume() {
    signal("CONT");
  }

  /** Copies the data as a snapshot of the disk would, with the process frozen meanwhile. */
  void backUp() {
    Disk.delete(home.backup());
    pause();
    try {
      copy(home.data(), home.backup());
    } finally {
      resume();
    }
  }

  /** Kills the server, and puts the last backup in the place of its data. */
  void putBackupBack() {
    kill();
    deleteData();
    copy(home.backup(), home.data());
  }

  Path data() {
    return home.data();
  }

  /** Java's own copy would fill in Kafka's sparse index files. */
  private void copy(Path from, Path to) {
    Tool.require("Install coreutils.", "cp")
        .run(home.path(), "-pR", from.toString(), to.toString());
  }

  void deleteData() {
    Disk.delete(home.data());
  }

  // A fault that silently did not fire would let a test pass for the wrong reason.
  private void signal(String name) {
    if (pid().isEmpty()) {
      throw new StackException(
          "Cannot send SIG%s to %s: it is not running.".formatted(name, title));
    }
    pidFile.signal(name);
  }

  private void awaitFreePorts() {
    for (int port : recipe.ports()) {
      if (!Wait.until(PORT_RELEASE_LIMIT, () -> Loopback.isFree(port))) {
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
    Path program = Tool.require("Install util-linux or Perl.", "setsid", "perl").program();
    return program.endsWith("setsid")
        ? List.of(program.toString())
        : List.of(program.toString(), "-MPOSIX", "-e", "setsid; exec @ARGV or die $!", "--");
  }

  private void awaitAnswer(BooleanSupplier alive) {
    boolean settled = Wait.until(Wait.START_LIMIT, () -> !alive.getAsBoolean() || recipe.answers());
    if (!alive.getAsBoolean()) {
      throw failure("exited while starting");
    }
    if (!settled) {
      throw failure("did not answer within " + Wait.START_LIMIT.toSeconds() + " s");
    }
  }

  private StackException failure(String what) {
    return new StackException(
        "%s %s. Its log, %s, ends:\n%s".formatted(title, what, home.log(), Disk.tail(home.log())));
  }
}
