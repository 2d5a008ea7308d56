package io.millrace.compose;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Fetches each server through an ordinary package client, which knows the user's mirrors. */
final class Downloads {
  static final String KAFKA = "4.1.2";
  static final String APICURIO = "3.3.3";
  private static final String CHDB = "26.7.3-stable.1";
  // The scripts and the jars are separate packages, and conda-forge has no version of both.
  private static final String FLINK_SCRIPTS = "1.20.0";
  private static final String FLINK_JARS = "1.20.1";
  private static final int APICURIO_JAVA = 21;
  private static final String MAVEN_PLUGIN =
      "org.apache.maven.plugins:maven-dependency-plugin:3.8.1";

  private static final String KAFKA_POM =
      """
      <project>
        <modelVersion>4.0.0</modelVersion>
        <groupId>io.millrace</groupId>
        <artifactId>kafka-server</artifactId>
        <version>%1$s</version>
        <dependencies>
          <dependency>
            <groupId>org.apache.kafka</groupId>
            <artifactId>kafka_2.13</artifactId>
            <version>%1$s</version>
          </dependency>
          <dependency>
            <groupId>org.slf4j</groupId>
            <artifactId>slf4j-simple</artifactId>
            <version>1.7.36</version>
          </dependency>
        </dependencies>
      </project>
      """;

  private final Cache cache;

  Downloads(Consumer<String> progress) {
    this.cache = Cache.ofUser(progress);
  }

  /** The folder that holds {@code mongod} and {@code mongos}. */
  Path mongodb(MongoVersion version) {
    String release = version.release();
    return cache
        .entry("mongodb-" + release, "MongoDB " + release, dir -> conda(dir, "mongodb=" + release))
        .resolve("env/bin");
  }

  /** The folder of the broker's jars. */
  Path kafka() {
    return cache
        .entry(
            "kafka-" + KAFKA,
            "Kafka " + KAFKA,
            dir -> {
              Disk.write(dir.resolve("pom.xml"), KAFKA_POM.formatted(KAFKA));
              maven(dir, "copy-dependencies", "-DincludeScope=runtime", "libs");
            })
        .resolve("libs");
  }

  /** The registry's runnable jar. */
  Path apicurio() {
    String artifact = "io.apicurio:apicurio-registry-app:" + APICURIO + ":tar.gz:all";
    return cache
        .entry(
            "apicurio-" + APICURIO,
            "Apicurio Registry " + APICURIO,
            dir -> {
              maven(dir, "copy", "-Dartifact=" + artifact, ".");
              unpack(dir, "apicurio-registry-app-" + APICURIO + "-all.tar.gz");
            })
        .resolve("quarkus-run.jar");
  }

  /** A {@code java} program new enough for the registry. */
  Path apicurioJava() {
    return Jvm.installed(APICURIO_JAVA)
        .orElseGet(
            () ->
                cache
                    .entry(
                        "openjdk-" + APICURIO_JAVA,
                        "Java " + APICURIO_JAVA + " for the registry",
                        dir -> conda(dir, "openjdk=" + APICURIO_JAVA))
                    .resolve("env/lib/jvm/bin/java"));
  }

  /** ClickHouse's embedded build, a shared library. */
  Path clickhouse() {
    String name = "lib-" + chdbPlatform();
    return cache
        .entry(
            "chdb-" + name + "-" + CHDB,
            "ClickHouse " + CHDB,
            dir -> {
              Tool.require("It fetches ClickHouse. Install Node.js, which includes it.", "npm")
                  .run(dir, "pack", "@chdb/" + name + "@" + CHDB);
              unpack(dir, "chdb-" + name + "-" + CHDB + ".tgz", "package/libchdb.so");
            })
        .resolve("package/libchdb.so");
  }

  /** The folder with Flink's {@code bin} and {@code conf}. */
  Path flinkScripts() {
    return pyflink("apache-flink", FLINK_SCRIPTS, "conf");
  }

  /** The folder with Flink's {@code lib} and {@code plugins}, and one jar that belongs in bin. */
  Path flinkJars() {
    return pyflink("apache-flink-libraries", FLINK_JARS, "plugins");
  }

  /**
   * {@code prometheus} or {@code promtool}: the PATH's, or else Debian's, since conda-forge has no
   * promtool. The package is only unpacked. Installing it would also start a service.
   */
  Tool prometheus(String program) {
    return Tool.find(program)
        .orElseGet(
            () ->
                new Tool(
                    cache
                        .entry("prometheus", "Prometheus", Downloads::debianPrometheus)
                        .resolve("usr/bin/" + program)));
  }

  private static void debianPrometheus(Path dir) {
    // Package lists of its own need no root, and exist even in a fresh container.
    Path lists = Disk.folder(dir.resolve("lists"));
    apt(dir, lists, "update");
    unpackDebian(dir, lists, "prometheus");
    if (!Files.exists(dir.resolve("usr/bin/promtool"))) {
      unpackDebian(dir, lists, "promtool");
    }
    Disk.delete(lists);
  }

  private static void unpackDebian(Path dir, Path lists, String name) {
    apt(dir, lists, "download", name);
    for (Path file : Disk.list(dir)) {
      if (file.toString().endsWith(".deb")) {
        Tool.require("It comes with apt.", "dpkg-deb").run(dir, "--extract", file, dir);
        Disk.delete(file);
      }
    }
  }

  private static void apt(Path dir, Path lists, String... command) {
    List<String> arguments =
        new ArrayList<>(
            List.of("-qq", "-o", "Dir::State::Lists=" + lists, "-o", "Dir::Cache=" + lists));
    arguments.addAll(List.of(command));
    Tool.require("Put prometheus and promtool on the PATH instead.", "apt-get")
        .run(dir, arguments.toArray());
  }

  private Path pyflink(String name, String version, String content) {
    Path entry =
        cache.entry(
            name + "-" + version,
            name + " " + version,
            dir -> conda(dir, "--no-deps", name + "=" + version));
    // Where it lands depends on the client and on the Python that the package was built for.
    return Disk.walk(entry).stream()
        .filter(path -> path.endsWith(Path.of("pyflink", content)))
        .findFirst()
        .map(path -> path.resolve("..").normalize())
        .orElseThrow(
            () ->
                new StackException("%s holds no Flink. Delete it and try again.".formatted(entry)));
  }

  private static String chdbPlatform() {
    String platform = System.getProperty("os.name") + " on " + System.getProperty("os.arch");
    return switch (platform) {
      case "Linux on amd64" -> "linux-x64-gnu";
      case "Linux on aarch64" -> "linux-arm64-gnu";
      case "Mac OS X on x86_64" -> "darwin-x64";
      case "Mac OS X on aarch64" -> "darwin-arm64";
      default ->
          throw new StackException(
              "ClickHouse has no embedded build for %s.\nUse compose/compose.yaml instead."
                  .formatted(platform));
    };
  }

  private static void conda(Path dir, String... packages) {
    List<Object> arguments = new ArrayList<>(List.of("create", "--yes", "--quiet"));
    arguments.addAll(List.of("--prefix", dir.resolve("env")));
    arguments.addAll(List.of("--override-channels", "--channel", "conda-forge"));
    arguments.addAll(List.of(packages));
    Tool.require(
            "One of them fetches %s from conda-forge. Install micromamba or Miniforge."
                .formatted(packages[packages.length - 1]),
            "micromamba",
            "mamba",
            "conda")
        .run(dir, arguments.toArray());
  }

  // One at a time: Maven 3.8 does not lock its local repository.
  private static synchronized void maven(Path dir, String goal, String option, String into) {
    Tool.require("It fetches Kafka and the registry. Install Maven 3.8 or later.", "mvn")
        .run(
            dir,
            "--batch-mode",
            "--quiet",
            MAVEN_PLUGIN + ":" + goal,
            option,
            "-DoutputDirectory=" + dir.resolve(into));
  }

  private static void unpack(Path dir, String archive, String... members) {
    List<String> arguments = new ArrayList<>(List.of("-xzf", archive));
    arguments.addAll(List.of(members));
    Tool.require("Install it with the system's package manager.", "tar")
        .run(dir, arguments.toArray());
    Disk.delete(dir.resolve(archive));
  }
}
