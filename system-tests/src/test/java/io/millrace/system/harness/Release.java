package io.millrace.system.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** An earlier release, taken from the repository's history. Its launcher builds it on first use. */
public enum Release {
  FORMAT_1("e862978");

  private final String commit;

  Release(String commit) {
    this.commit = commit;
  }

  public Path launcher() {
    Path folder = Project.ROOT.resolve("system-tests/target/releases/" + commit);
    Path launcher = folder.resolve("millrace");
    if (!Files.exists(launcher)) {
      run("mkdir -p \"$1\" && git archive \"$0\" | tar -x -C \"$1\"", commit, folder.toString());
    }
    run("\"$0\" --help", launcher.toString());
    return launcher;
  }

  private void run(String script, String... arguments) {
    List<String> line = new ArrayList<>(List.of("bash", "-o", "pipefail", "-c", script));
    line.addAll(List.of(arguments));
    try {
      Process process =
          new ProcessBuilder(line)
              .directory(Project.ROOT.toFile())
              .redirectErrorStream(true)
              .start();
      String output = new String(process.getInputStream().readAllBytes(), UTF_8);
      assertThat(process.onExit().join().exitValue())
          .as("building %s, which needs a clone with its history:%n%s", commit, output)
          .isZero();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
