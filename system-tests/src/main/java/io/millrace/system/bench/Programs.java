package io.millrace.system.bench;

import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Starts the contenders, each in a JVM and on a classpath of its own. */
final class Programs implements AutoCloseable {
  private final Path launcher =
      Path.of(
          Objects.requireNonNull(
              System.getProperty("millrace.launcher"), "start the benchmark with the launcher"));
  private final Set<Program> started = ConcurrentHashMap.newKeySet();
  private final Path logs;
  private final Optional<Path> profiles;

  Programs(Path logs, Optional<Path> profiles) throws IOException {
    this.logs = Files.createDirectories(logs);
    this.profiles = profiles.map(Path::toAbsolutePath);
    if (profiles.isPresent()) {
      Files.createDirectories(profiles.get());
    }
  }

  /** A {@code millrace} command, as a user types it. */
  Program millrace(String label, String command, Path file, String... more) {
    String name = label + "-" + command;
    List<String> line = new ArrayList<>(List.of(launcher.toString(), command, file.toString()));
    line.addAll(List.of(more));
    ProcessBuilder builder = new ProcessBuilder(line);
    builder.environment().put("MILLRACE_NO_BUILD", "1");
    profiles.ifPresent(
        folder -> {
          // The launcher splits options at spaces, so the folder cannot be named in one.
          builder.directory(folder.toFile());
          String options =
              "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints"
                  + " -XX:FlightRecorderOptions=stackdepth=256"
                  + " -XX:StartFlightRecording=settings=profile,filename=%s.jfr".formatted(name);
          builder.environment().merge("MILLRACE_JAVA_OPTS", options, (a, b) -> a + " " + b);
        });
    return start(name, builder);
  }

  Program baseline(String label, String... arguments) {
    String main = "io.millrace.system.baseline.BaselineJob";
    return java(label + "-baseline", classpath("baseline"), main, arguments);
  }

  Program debezium(String label, String... arguments) {
    String main = "io.millrace.system.debezium.DiscardingEngine";
    return java(label + "-debezium", classpath("debezium"), main, arguments);
  }

  Program driver(String label, String... arguments) {
    String classpath = System.getProperty("java.class.path");
    return java(label + "-driver", classpath, DiscardingCursor.class.getName(), arguments);
  }

  /** Stops any that still run. */
  @Override
  public void close() {
    started.forEach(Program::close);
  }

  private Program java(String name, String classpath, String main, String... arguments) {
    List<String> line = new ArrayList<>();
    line.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    // The launcher gives this JVM the options that it gives "millrace run".
    line.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
    line.add("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn");
    line.addAll(List.of("-cp", classpath, main));
    line.addAll(List.of(arguments));
    return start(name, new ProcessBuilder(line));
  }

  private Program start(String name, ProcessBuilder builder) {
    Program program = new Program(name, builder, logs.resolve(name + ".log"));
    started.add(program);
    return program;
  }

  private String classpath(String module) {
    Path target = launcher.resolveSibling("system-tests").resolve(module).resolve("target");
    try {
      String libraries = Files.readString(target.resolve("classpath"));
      return target.resolve("classes") + File.pathSeparator + libraries;
    } catch (IOException e) {
      throw new BenchException(
          "%s is not built.\nDelete system-tests/target and try again.".formatted(target));
    }
  }
}
