package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Source;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The archive, unpacked outside the checkout, on a machine that has Java and no Maven. */
class ArchiveIT {
  /** All that the launcher needs besides Java. */
  private static final List<String> PROGRAMS = List.of("bash", "dirname", "readlink");

  @Test
  void unpackedArchiveRunsAPipeline(@TempDir Path temporary) throws Exception {
    Path folder = Files.createDirectory(temporary.resolve("my tools"));
    Process tar =
        new ProcessBuilder(
                "tar",
                "-xzf",
                archive().toString(),
                "--strip-components=1",
                "-C",
                folder.toString())
            .inheritIO()
            .start();
    assertThat(tar.waitFor()).isZero();
    Path bin = Files.createDirectory(temporary.resolve("bin"));
    for (String program : PROGRAMS) {
      Files.createSymbolicLink(bin.resolve(program), onPath(program));
    }

    try (Pipeline pipeline = new Pipeline("archive")) {
      pipeline.useLauncher(
          Files.createSymbolicLink(bin.resolve("millrace"), folder.resolve("millrace")));
      pipeline.setEnvironment("PATH", bin.toString());
      pipeline.setEnvironment("JAVA_HOME", System.getProperty("java.home"));
      pipeline.setEnvironment("MILLRACE_NO_BUILD", "");
      Source orders = pipeline.source("orders").insert("{_id: 1, status: 'new'}");
      Job run = pipeline.run();
      orders.table().awaitRows("_id, status", "1|new");
      orders.set(1, "{status: 'paid'}");
      orders.table().awaitRows("_id, status", "1|paid");
      run.stop();
    }

    assertThat(List.of("README.md", "docs/deploying.md", "ops/prometheus/alerts.yaml"))
        .allMatch(name -> Files.exists(folder.resolve(name)));
    for (String job : List.of("capture-job.jar", "load-job.jar")) {
      try (JarFile jar = new JarFile(folder.resolve(job).toFile())) {
        assertThat(
                jar.stream()
                    .map(JarEntry::getName)
                    .filter(
                        name -> name.matches("org/apache/flink/(runtime|streaming/api)/.*class")))
            .as("Flink's runtime in %s", job)
            .isEmpty();
      }
    }
  }

  private static Path archive() throws IOException {
    try (Stream<Path> files = Files.list(Project.ROOT.resolve("ops/target"))) {
      return files
          .filter(file -> file.toString().endsWith(".tar.gz"))
          .findFirst()
          .orElseThrow(() -> new AssertionError("There is no archive. -Dthin leaves it out."));
    }
  }

  private static Path onPath(String program) {
    return Pattern.compile(":")
        .splitAsStream(System.getenv("PATH"))
        .map(folder -> Path.of(folder, program))
        .filter(Files::isExecutable)
        .findFirst()
        .orElseThrow();
  }
}
