package io.millrace.system.servers;

import io.millrace.compose.DownloadCache;
import io.millrace.compose.Downloads;
import io.millrace.compose.Executable;
import io.millrace.compose.FileUtils;
import io.millrace.compose.StackException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Fetches the servers that only tests run, into the same cache as the stack's. */
final class TestDownloads {
  // The scripts and the jars are separate packages, and conda-forge has no version of both.
  private static final String FLINK_SCRIPTS = "1.20.0";
  private static final String FLINK_JARS = "1.20.1";

  private static final DownloadCache CACHE = DownloadCache.ofUser(System.err::println);

  private TestDownloads() {}

  /** The folder with Flink's {@code bin} and {@code conf}. */
  static Path flinkScripts() {
    return pyflink("apache-flink", FLINK_SCRIPTS, "conf");
  }

  /** The folder with Flink's {@code lib}, and one jar that belongs in bin. */
  static Path flinkJars() {
    return pyflink("apache-flink-libraries", FLINK_JARS, "plugins");
  }

  /**
   * {@code prometheus} or {@code promtool}: the PATH's, or else Debian's, since conda-forge has no
   * promtool. The package is only unpacked. Installing it would also start a service.
   */
  static Executable prometheus(String program) {
    return Executable.find(program)
        .orElseGet(
            () ->
                new Executable(
                    CACHE
                        .entry("prometheus", "Prometheus", TestDownloads::debianPrometheus)
                        .resolve("usr/bin/" + program)));
  }

  private static void debianPrometheus(Path dir) {
    // Package lists of its own need no root, and exist even in a fresh container.
    Path lists = FileUtils.folder(dir.resolve("lists"));
    apt(dir, lists, "update");
    unpackDebian(dir, lists, "prometheus");
    if (!Files.exists(dir.resolve("usr/bin/promtool"))) {
      unpackDebian(dir, lists, "promtool");
    }
    FileUtils.delete(lists);
  }

  private static void unpackDebian(Path dir, Path lists, String name) {
    apt(dir, lists, "download", name);
    for (Path file : FileUtils.list(dir)) {
      if (file.toString().endsWith(".deb")) {
        Executable.require("It comes with apt.", "dpkg-deb").run(dir, "--extract", file, dir);
        FileUtils.delete(file);
      }
    }
  }

  private static void apt(Path dir, Path lists, String... command) {
    List<String> arguments =
        new ArrayList<>(
            List.of("-qq", "-o", "Dir::State::Lists=" + lists, "-o", "Dir::Cache=" + lists));
    arguments.addAll(List.of(command));
    Executable.require("Put prometheus and promtool on the PATH instead.", "apt-get")
        .run(dir, arguments.toArray());
  }

  private static Path pyflink(String name, String version, String content) {
    Path entry =
        CACHE.entry(
            name + "-" + version,
            name + " " + version,
            dir -> Downloads.conda(dir, "--no-deps", name + "=" + version));
    // Where it lands depends on the client and on the Python that the package was built for.
    return FileUtils.walk(entry).stream()
        .filter(path -> path.endsWith(Path.of("pyflink", content)))
        .findFirst()
        .map(path -> path.resolve("..").normalize())
        .orElseThrow(
            () ->
                new StackException("%s holds no Flink. Delete it and try again.".formatted(entry)));
  }
}
