package io.millrace.system.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** What the operating system says of a process. */
public final class Processes {
  private Processes() {}

  /** How many entries a folder of the process has under {@code /proc}, such as {@code fd}. */
  public static long count(long pid, String folder) {
    try (Stream<Path> entries = Files.list(Path.of("/proc", Long.toString(pid), folder))) {
      return entries.count();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Whether SIGSTOP has taken effect. */
  public static boolean isFrozen(long pid) {
    Path stat = Path.of("/proc", Long.toString(pid), "stat");
    try {
      if (Files.exists(stat)) {
        return Files.readString(stat).contains(") T ");
      }
      Process ps = new ProcessBuilder("ps", "-o", "stat=", "-p", Long.toString(pid)).start();
      return new String(ps.getInputStream().readAllBytes(), UTF_8).strip().startsWith("T");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
