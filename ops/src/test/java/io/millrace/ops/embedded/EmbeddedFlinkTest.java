package io.millrace.ops.embedded;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.ops.embedded.CountingJob.Fault;
import java.io.IOException;
import java.io.InputStream;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(180)
class EmbeddedFlinkTest {
  private static final String OFTEN = "checkpoint.interval: 100ms";
  private static final String NEVER = "checkpoint.interval: 10min";

  @TempDir Path dir;
  private final List<Process> processes = new ArrayList<>();

  private record Run(Process process, Path output) {
    /** Waits for a line with these words, and gives the rest of the last such line. */
    String await(String words) throws Exception {
      while (true) {
        boolean alive = process.isAlive();
        List<String> lines = text().lines().filter(line -> line.contains(words)).toList();
        if (!lines.isEmpty()) {
          String last = lines.get(lines.size() - 1);
          return last.substring(last.indexOf(words) + words.length()).strip();
        }
        assertThat(alive).as("ended before '%s': %s", words, text()).isTrue();
        Thread.sleep(50);
      }
    }

    String text() throws IOException {
      return Files.readString(output);
    }

    void kill() throws InterruptedException {
      process.destroyForcibly().waitFor();
    }
  }

  @AfterEach
  void endProcesses() throws InterruptedException {
    for (Process process : processes) {
      process.destroyForcibly().waitFor();
    }
  }

  private Run start(String setting, Fault fault) throws IOException {
    String file =
        """
        kafka: {bootstrap.servers: '127.0.0.1:1', registry.url: 'http://127.0.0.1:1'}
        pipeline: {name: test, state-dir: '%s', %s}
        """
            .formatted(stateDir(), setting);
    Path output = dir.resolve("output-" + processes.size());
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    Process process =
        new ProcessBuilder(
                java,
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                CountingJob.class.getName(),
                file,
                fault.name())
            .redirectErrorStream(true)
            .redirectOutput(output.toFile())
            .start();
    processes.add(process);
    return new Run(process, output);
  }

  private Path stateDir() {
    return dir.resolve("my 100% state");
  }

  @Test
  void killedJobResumesEvenIfKilledAgainBeforeItsNextCheckpoint() throws Exception {
    Run first = start(OFTEN, Fault.NONE);
    first.await("committed");
    first.kill();
    Run second = start(NEVER, Fault.NONE);
    long restored = Long.parseLong(second.await("restored"));
    second.kill();
    Run third = start(OFTEN, Fault.NONE);

    assertThat(restored).isGreaterThanOrEqualTo(Long.parseLong(first.await("committed")));
    assertThat(Long.parseLong(third.await("restored"))).isGreaterThanOrEqualTo(restored);
    assertThat(third.await("instance")).isEqualTo(first.await("instance"));
  }

  @Test
  void sigtermCommitsALastCheckpointAndLeavesNothingElse() throws Exception {
    Run first = start(OFTEN, Fault.NONE);
    first.await("committed");
    first.process().destroy();
    assertThat(first.process().waitFor()).isZero();
    assertThat(first.text()).contains("Stopped count at a last checkpoint");

    Run second = start(OFTEN, Fault.NONE);
    assertThat(second.await("restored")).isEqualTo(first.await("committed"));
    second.await("committed");
    second.process().destroy();
    assertThat(second.process().waitFor()).isZero();
    try (Stream<Path> files = Files.list(stateDir().resolve("count"))) {
      assertThat(files.map(file -> file.getFileName().toString().replaceFirst("-.*", "")))
          .containsOnlyOnce("savepoint")
          .doesNotContain("chk", "tmp");
    }
  }

  @Test
  void secondProcessIsRefusedWhileTheFirstServesMetrics() throws Exception {
    int port;
    try (ServerSocket free = new ServerSocket(0)) {
      port = free.getLocalPort();
    }
    start(OFTEN + ", metrics.port: " + port, Fault.NONE).await("committed");
    Run second = start(OFTEN, Fault.NONE);

    assertThat(second.process().waitFor()).isEqualTo(1);
    assertThat(second.text()).startsWith("Another count job is already running");
    try (InputStream scrape =
        URI.create("http://127.0.0.1:" + port + "/metrics").toURL().openStream()) {
      assertThat(new String(scrape.readAllBytes(), UTF_8)).contains("numberOfCompletedCheckpoints");
    }
  }

  @Test
  void restartIsOneConsoleLineAndItsStackTraceIsInTheLog() throws Exception {
    Run run = start(OFTEN, Fault.ONCE);
    run.await("committed");
    assertThat(run.await("Restarting count")).endsWith("ArithmeticException: the root");
    assertThat(run.text()).containsOnlyOnce("Restarting").doesNotContain("\tat ");
    assertThat(stateDir().resolve("count.log")).content().contains("\tat ");
  }

  @Test
  void finalFailureEndsTheProcessWithItsExplanation() throws Exception {
    Run run = start(OFTEN, Fault.FOR_GOOD);
    assertThat(run.process().waitFor()).isEqualTo(1);
    assertThat(run.text()).endsWith("Broken.\nMend it.\n").doesNotContain("Restarting");
  }
}
