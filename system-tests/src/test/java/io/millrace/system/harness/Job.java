package io.millrace.system.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** One run of the {@code ./millrace} launcher: a job or any other command. */
public final class Job implements AutoCloseable {
  /** The zone is an awkward one, so that any use of the JVM's default shows. */
  static final String JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -Duser.timezone=Asia/Kathmandu";

  static final Path LAUNCHER = Project.ROOT.resolve("millrace");

  private static final int REPORTED_LINES = 40;

  private final String command;
  private final Process process;
  private final Path stdout;
  private final Path stderr;
  private volatile boolean endExpected;

  private Job(String command, Process process, Path stdout, Path stderr) {
    this.command = command;
    this.process = process;
    this.stdout = stdout;
    this.stderr = stderr;
  }

  /** Starts the launcher. What it prints goes to {@code <log>.out} and {@code <log>.err}. */
  public static Job launch(Path log, Map<String, String> environment, List<String> arguments) {
    return launch(LAUNCHER, log, environment, arguments);
  }

  static Job launch(
      Path program, Path log, Map<String, String> environment, List<String> arguments) {
    List<String> line = new ArrayList<>(arguments);
    line.add(0, program.toString());
    Path stdout = Path.of(log + ".out");
    Path stderr = Path.of(log + ".err");
    ProcessBuilder builder =
        new ProcessBuilder(line)
            .directory(log.getParent().toFile())
            .redirectOutput(stdout.toFile())
            .redirectError(stderr.toFile());
    builder.environment().put("MILLRACE_NO_BUILD", "1");
    builder.environment().put("MILLRACE_JAVA_OPTS", ClassArchive.optionsToUse());
    builder.environment().putAll(environment);
    try {
      return new Job(String.join(" ", arguments), builder.start(), stdout, stderr);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Sends SIGTERM, and asserts a clean exit. */
  public void stop() {
    assertRunning();
    endExpected = true;
    process.destroy();
    awaitExit(0);
  }

  /** Sends SIGKILL, and asserts that this is what ended the job. */
  public void kill() {
    assertRunning();
    endExpected = true;
    process.destroyForcibly();
    awaitExit(128 + 9);
  }

  public void pause() {
    assertRunning();
    Signal.STOP.sendTo(process.pid());
  }

  public void resume() {
    Signal.CONT.sendTo(process.pid());
  }

  /** Keeps the end of this job from failing a wait. */
  public Job expectEnd() {
    endExpected = true;
    return this;
  }

  /** Waits for the end, and asserts the exit status. */
  public Job awaitExit(int status) {
    assertThat(awaitExit(Waiter.PATIENCE)).as(this::report).isEqualTo(status);
    return this;
  }

  /** Waits for the end, and returns the exit status. */
  public int awaitExit(Duration patience) {
    endExpected = true;
    if (!endsWithin(patience)) {
      String report = report();
      close();
      throw new AssertionError("No exit after " + patience.toSeconds() + " s\n" + report);
    }
    return process.exitValue();
  }

  public long pid() {
    return process.pid();
  }

  /** What a full collection leaves. The objects are listed in {@code <log>.out.heap.out}. */
  public long liveHeapBytes() {
    Path jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd");
    String histogram =
        launch(
                jcmd,
                Path.of(stdout + ".heap"),
                Map.of(),
                List.of(Long.toString(pid()), "GC.class_histogram"))
            .awaitExit(0)
            .output()
            .strip();
    return Long.parseLong(histogram.substring(histogram.lastIndexOf(' ') + 1));
  }

  public boolean isAlive() {
    return process.isAlive();
  }

  /** Everything printed so far, on both streams. */
  public String output() {
    return read(stdout) + read(stderr);
  }

  /** The standard output of a finished {@code --json} command. */
  public JsonNode json() {
    return Http.json(read(stdout));
  }

  /** The command, its state and its last lines, for a failure message. */
  public String report() {
    String state = process.isAlive() ? "running" : "exit status " + process.exitValue();
    return "--- millrace %s (%s)\n%s%s".formatted(command, state, tail(stdout), tail(stderr));
  }

  boolean hasDied() {
    return !endExpected && !process.isAlive();
  }

  /** Kills the job, and whatever it started, if it still runs. */
  @Override
  public void close() {
    endExpected = true;
    if (process.isAlive()) {
      process.descendants().forEach(ProcessHandle::destroyForcibly);
      process.destroyForcibly().onExit().join();
    }
  }

  private void assertRunning() {
    assertThat(process.isAlive()).as(this::report).isTrue();
  }

  private boolean endsWithin(Duration patience) {
    try {
      return process.waitFor(patience.toMillis(), MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }

  private static String tail(Path file) {
    List<String> lines = read(file).lines().map(line -> line + "\n").toList();
    return String.join("", lines.subList(Math.max(0, lines.size() - REPORTED_LINES), lines.size()));
  }

  private static String read(Path file) {
    try {
      return new String(Files.readAllBytes(file), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
