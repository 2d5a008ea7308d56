package io.millrace.system.servers;

import io.millrace.compose.FileUtils;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** One cluster's own copy of the Flink distribution, put together from the two downloads. */
record FlinkHome(Path path) {
  private static final Pattern JAVA_OPTIONS = Pattern.compile("(?m)^ +all: (.+)$");

  static FlinkHome assemble(Path path) {
    FlinkHome home = new FlinkHome(path);
    FileUtils.delete(path);
    // Copied, because the scripts follow links to find the distribution that they belong to.
    home.copy(TestDownloads.flinkScripts(), "bin");
    home.copy(TestDownloads.flinkScripts(), "conf");
    home.link(TestDownloads.flinkJars(), "bin");
    home.link(TestDownloads.flinkJars(), "lib");

    FileUtils.folder(home.logs());
    return home;
  }

  Path script(String name) {
    return path.resolve("bin").resolve(name);
  }

  Path logs() {
    return path.resolve("log");
  }

  /** Replaces the stock settings, but for the JVM options that Flink needs on Java 17. */
  void configure(Map<String, String> settings) {
    Path file = path.resolve("conf/config.yaml");
    Map<String, String> all = new TreeMap<>();
    Matcher stock = JAVA_OPTIONS.matcher(FileUtils.read(file));
    if (stock.find()) {
      all.put("env.java.opts.all", stock.group(1));
    }
    all.putAll(settings);
    FileUtils.write(
        file,
        all.entrySet().stream()
            .map(entry -> entry.getKey() + ": " + entry.getValue() + "\n")
            .collect(Collectors.joining()));
  }

  private void copy(Path from, String folder) {
    Path into = FileUtils.folder(path.resolve(folder));
    try {
      for (Path file : FileUtils.list(from.resolve(folder))) {
        Files.copy(file, into.resolve(file.getFileName()), StandardCopyOption.COPY_ATTRIBUTES);
      }
    } catch (IOException e) {
      throw FileUtils.failure("fill", into, e);
    }
  }

  private void link(Path from, String folder) {
    Path into = FileUtils.folder(path.resolve(folder));
    try {
      for (Path file : FileUtils.list(from.resolve(folder))) {
        Files.createSymbolicLink(into.resolve(file.getFileName()), file);
      }
    } catch (IOException e) {
      throw FileUtils.failure("fill", into, e);
    }
  }
}
