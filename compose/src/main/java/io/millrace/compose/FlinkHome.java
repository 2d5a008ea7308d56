package io.millrace.compose;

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

  static FlinkHome assemble(Path path, Downloads downloads) {
    FlinkHome home = new FlinkHome(path);
    Disk.delete(path);
    // Copied, because the scripts follow links to find the distribution that they belong to.
    home.copy(downloads.flinkScripts(), "bin");
    home.copy(downloads.flinkScripts(), "conf");
    home.link(downloads.flinkJars(), "bin");
    home.link(downloads.flinkJars(), "lib");
    home.link(downloads.flinkJars(), "plugins/metrics-prometheus");
    Disk.folder(home.logs());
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
    Matcher stock = JAVA_OPTIONS.matcher(Disk.read(file));
    if (stock.find()) {
      all.put("env.java.opts.all", stock.group(1));
    }
    all.putAll(settings);
    Disk.write(
        file,
        all.entrySet().stream()
            .map(entry -> entry.getKey() + ": " + entry.getValue() + "\n")
            .collect(Collectors.joining()));
  }

  private void copy(Path from, String folder) {
    Path into = Disk.folder(path.resolve(folder));
    try {
      for (Path file : Disk.list(from.resolve(folder))) {
        Files.copy(file, into.resolve(file.getFileName()), StandardCopyOption.COPY_ATTRIBUTES);
      }
    } catch (IOException e) {
      throw Disk.failure("fill", into, e);
    }
  }

  private void link(Path from, String folder) {
    Path into = Disk.folder(path.resolve(folder));
    try {
      for (Path file : Disk.list(from.resolve(folder))) {
        Files.createSymbolicLink(into.resolve(file.getFileName()), file);
      }
    } catch (IOException e) {
      throw Disk.failure("fill", into, e);
    }
  }
}
