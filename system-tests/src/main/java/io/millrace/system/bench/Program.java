package io.millrace.system.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A contender's process. Closing it asks it to stop, and waits. */
final class Program implements AutoCloseable {
  private static final int STOP_SECONDS = 30;
  private static final int REPORTED_LINES = 25;

  private final String name;
  private final Process process;
  private final Path log;

  Program(String name, ProcessBuilder builder, Path log) {
    this.name = name;
    this.log = log;
    try {
      this.process = builder.redirectErrorStream(true).redirectOutput(log.toFile()).start();
    } catch (IOException e) {
      throw new BenchException("Cannot start %s: %s".formatted(name, e.getMessage()));
    }
  }

  String name() {
    return name;
  }

  long pid() {
    return process.pid();
  }

  /** Whether it has ended well. Throws if it has ended badly. */
  boolean hasFinished() {
    if (process.isAlive()) {
      return false;
    }
    if (process.exitValue() != 0) {
      throw failure("ended with status " + process.exitValue());
    }
    return true;
  }

  void requireRunning() {
    if (hasFinished()) {
      throw failure("ended before its work was done");
    }
  }

  String output() {
    try {
      return new String(Files.readAllBytes(log), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    process.destroy();
    process.onExit().completeOnTimeout(process, STOP_SECONDS, TimeUnit.SECONDS).join();
    process.destroyForcibly().onExit().join();
  }

  private BenchException failure(String what) {
    List<String> lines = output().lines().toList();
    List<String> tail = lines.subList(Math.max(0, lines.size() - REPORTED_LINES), lines.size());
    return new BenchException(
        "%s %s. Its log, %s, ends:\n%s".formatted(name, what, log, String.join("\n", tail)));
  }
}
