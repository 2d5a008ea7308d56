package io.millrace.runtime.config;

import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.ZoneId;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads {@code pipeline:}. */
final class JobReader {
  private static final int MAX_NAME_LENGTH = 64;
  private static final Pattern PORTS = Pattern.compile("(\\d{1,5})(?:\\s*-\\s*(\\d{1,5}))?");

  private JobReader() {}

  static JobSettings read(Section job, PipelineSource source) {
    String name = job.find("name").map(JobReader::name).orElseGet(() -> nameOfFile(job, source));
    Path stateDir = job.find("state-dir").map(JobReader::path).orElse(Path.of(".millrace", name));
    return new JobSettings(
        name,
        source.directory().resolve(stateDir).normalize().toString(),
        job.integer("parallelism", 2, 1, 128),
        job.find("checkpoint.interval")
            .map(value -> value.duration(10, Duration.ofMinutes(10)))
            .orElse(Duration.ofSeconds(1)),
        job.find("local-time-zone").map(JobReader::zone).orElse(ZoneId.of("UTC")),
        job.find("schema.change.behavior")
            .map(
                value -> value.choice("evolve", "lenient", "try_evolve", "ignore").equals("ignore"))
            .orElse(false),
        job.find("metrics.port").map(JobReader::ports).orElse(null));
  }

  private static String name(Value value) {
    if (!isLegal(value.text())) {
      throw value.expected(
          "up to "
              + MAX_NAME_LENGTH
              + " ASCII letters, digits, - and _ (it starts each topic's name)");
    }
    return value.text();
  }

  private static String nameOfFile(Section job, PipelineSource source) {
    String fileName = source.fileName();
    String name =
        fileName == null
            ? ""
            : fileName.replaceFirst("(?<=.)\\.[^.]*$", "").replaceAll("[^\\w-]", "-");
    if (!isLegal(name)) {
      throw job.error(
          "needs name, since there is no file name that can serve as one. Add 'name: shop' under"
              + " pipeline:.");
    }
    return name;
  }

  private static boolean isLegal(String name) {
    return name.length() <= MAX_NAME_LENGTH && name.matches("[_-]*[A-Za-z0-9][\\w-]*");
  }

  private static Path path(Value value) {
    if (value.text().matches("\\w+://.*")) {
      throw value.expected(
          "a local folder's path (a cluster uses Flink's own checkpoint settings)");
    }
    try {
      return Path.of(
          value
              .text()
              .replaceFirst("^~(?=/)", Matcher.quoteReplacement(System.getProperty("user.home"))));
    } catch (InvalidPathException e) {
      throw value.expected("a path");
    }
  }

  /** ClickHouse knows the tz database's names, but neither offsets nor Java's SystemV zones. */
  private static ZoneId zone(Value value) {
    String typed = value.text();
    return ZoneId.getAvailableZoneIds().stream()
        .filter(id -> id.equalsIgnoreCase(typed) && !id.startsWith("SystemV/"))
        .findFirst()
        .map(ZoneId::of)
        .orElseThrow(() -> value.expected("a named zone, such as UTC or Asia/Shanghai"));
  }

  private static String ports(Value value) {
    Matcher range = PORTS.matcher(value.text());
    if (range.matches()) {
      int first = Integer.parseInt(range.group(1));
      int last = range.group(2) == null ? first : Integer.parseInt(range.group(2));
      if (first >= 1 && first <= last && last <= Address.MAX_PORT) {
        return first == last ? Integer.toString(first) : first + "-" + last;
      }
    }
    throw value.expected("a port such as 9249, or a range such as 9249-9250");
  }
}
