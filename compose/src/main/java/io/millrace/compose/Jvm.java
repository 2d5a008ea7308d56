package io.millrace.compose;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The JVMs that servers run in. */
final class Jvm {
  private static final Pattern RELEASE = Pattern.compile("(?m)^JAVA_VERSION=\"([0-9]+)");

  private Jvm() {}

  static Path current() {
    return Executable.ofJdk("java").program();
  }

  /**
   * The start of a server's command line. The servers share a few cores with the jobs, so they get
   * no concurrent collector and no optimizing compiler.
   */
  static List<String> command(Path java, ServerDirectory home, int heapMegabytes) {
    return new ArrayList<>(
        List.of(
            java.toString(),
            "-Djava.io.tmpdir=" + FileUtils.folder(home.file("tmp")),
            "-Xmx" + heapMegabytes + "m",
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
            "-XX:-UsePerfData",
            "-XX:+ExitOnOutOfMemoryError"));
  }

  /** A {@code java} program of at least this release, from the places where JDKs are put. */
  static Optional<Path> installed(int release) {
    Stream<Path> named =
        Stream.concat(
                Stream.of(System.getProperty("java.home")),
                Stream.ofNullable(System.getenv("JAVA_HOME")))
            .map(Path::of);
    Stream<Path> found =
        Stream.of(
                Path.of("/usr/lib/jvm"),
                Path.of("/Library/Java/JavaVirtualMachines"),
                Path.of(System.getProperty("user.home"), ".sdkman/candidates/java"))
            .flatMap(folder -> FileUtils.list(folder).stream())
            .flatMap(jdk -> Stream.of(jdk, jdk.resolve("Contents/Home")));
    return Stream.concat(named, found)
        .filter(jdk -> releaseOf(jdk) >= release)
        .map(jdk -> jdk.resolve("bin/java"))
        .filter(Files::isExecutable)
        .findFirst();
  }

  private static int releaseOf(Path jdk) {
    Path file = jdk.resolve("release");
    Matcher matcher = RELEASE.matcher(Files.isReadable(file) ? FileUtils.read(file) : "");
    return matcher.find() ? Integer.parseInt(matcher.group(1)) : 0;
  }
}
