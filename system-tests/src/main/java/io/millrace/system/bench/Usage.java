package io.millrace.system.bench;

import static java.util.stream.Collectors.joining;

import io.millrace.compose.Server;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/** What the operating system says that jobs and servers have used since this was made. */
final class Usage {
  private final List<Program> jobs;
  private final Map<String, Long> pids = new LinkedHashMap<>();
  private final Map<String, Duration> cpuAtStart = new LinkedHashMap<>();
  private final Map<String, Duration> cpu = new LinkedHashMap<>();
  private final Map<String, Long> peakMegabytes = new LinkedHashMap<>();

  Usage(List<Program> jobs, Map<Server, Long> servers) {
    this.jobs = jobs;
    jobs.forEach(job -> pids.put(job.name(), job.pid()));
    servers.forEach((server, pid) -> pids.put(server.key(), pid));
    pids.keySet().forEach(this::sampleCpu);
    cpuAtStart.putAll(cpu);
  }

  /** A process that has ended can no longer be asked, so its last sample stands. */
  void sampleJobs() {
    for (Program job : jobs) {
      sampleCpu(job.name());
      procNumber(job.pid(), "status", "VmHWM:")
          .ifPresent(kilobytes -> peakMegabytes.put(job.name(), kilobytes / 1024));
    }
  }

  /** CPU seconds of each job and server, and each job's peak resident memory since it started. */
  String summary() {
    sampleJobs();
    pids.keySet().forEach(this::sampleCpu);
    List<String> seconds = new ArrayList<>();
    cpu.forEach(
        (name, total) -> {
          Duration used = total.minus(cpuAtStart.getOrDefault(name, Duration.ZERO));
          seconds.add(Results.format("%s %.1f", shortName(name), used.toMillis() / 1e3));
        });
    String memory =
        peakMegabytes.entrySet().stream()
            .map(peak -> shortName(peak.getKey()) + " " + peak.getValue())
            .collect(joining(", "));
    return "CPU s: "
        + String.join(", ", seconds)
        + (memory.isEmpty() ? "" : "; peak MiB: " + memory);
  }

  /** A number from Linux's {@code /proc}; empty on other systems, or if the process is gone. */
  static OptionalLong procNumber(long pid, String file, String label) {
    try {
      return Files.readAllLines(Path.of("/proc", Long.toString(pid), file)).stream()
          .filter(line -> line.startsWith(label))
          .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
          .findFirst();
    } catch (IOException absent) {
      return OptionalLong.empty();
    }
  }

  private void sampleCpu(String name) {
    Optional.ofNullable(pids.get(name))
        .flatMap(ProcessHandle::of)
        .flatMap(process -> process.info().totalCpuDuration())
        .ifPresent(total -> cpu.put(name, total));
  }

  private static String shortName(String name) {
    return name.substring(name.lastIndexOf('-') + 1);
  }
}
