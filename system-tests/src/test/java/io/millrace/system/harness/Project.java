package io.millrace.system.harness;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.ThreadLocalRandom;

/** Where the tests find things, and the system properties that steer them. */
public final class Project {
  public static final Path ROOT =
      Path.of(System.getProperty("millrace.root", "..")).toAbsolutePath().normalize();

  private Project() {}

  /** A new folder under {@code target/runs}, whose name is {@code label} and a random suffix. */
  public static Path newFolder(String label) {
    String suffix = Integer.toHexString(ThreadLocalRandom.current().nextInt(0x100000, 0x1000000));
    try {
      Path runs = Files.createDirectories(ROOT.resolve("system-tests/target/runs"));
      return Files.createDirectory(runs.resolve(label + suffix));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The folder of public test data. Skips the calling test if it is absent. */
  public static Path publicData() {
    Path data = ROOT.resolveSibling("shared/data");
    if (!Files.isDirectory(data)) {
      System.err.println("Skipping the tests of public data: there is no " + data);
    }
    assumeTrue(Files.isDirectory(data), "There is no public test data at " + data);
    return data;
  }

  /** A size that only the {@code soak} profile has the time to use in full. */
  public static int size(int usual, int soak) {
    return isSoak() ? soak : usual;
  }

  public static boolean isSoak() {
    return Boolean.getBoolean("millrace.soak");
  }

  /**
   * Its documents. Old exports write a date's offset as -0700, and the driver reads only -07:00.
   */
  public static String[] publicCollection(String name) throws IOException {
    return Files.readAllLines(publicData().resolve("collections/" + name + ".json")).stream()
        .map(line -> line.replaceAll("(T[\\d:.]{12}[+-]\\d\\d)(\\d\\d\")", "$1:$2"))
        .toArray(String[]::new);
  }
}
