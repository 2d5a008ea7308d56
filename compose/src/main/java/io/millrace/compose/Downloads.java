package io.millrace.compose;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Fetches each server through an ordinary package client, which knows the user's mirrors. */
public final class Downloads {
  public static final String MONGODB = "8.0.23";
  public static final String KAFKA = "4.1.2";
  public static final String APICURIO = "3.3.3";
  private static final String CHDB = "26.7.3-stable.1";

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

  private final DownloadCache cache;

  public Downloads(Consumer<String> progress) {
    this.cache = DownloadCache.ofUser(progress);
  }

  /** The folder that holds {@code mongod} and {@code mongos}. */
  public Path mongodb(String release) {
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
              FileUtils.write(dir.resolve("pom.xml"), KAFKA_POM.formatted(KAFKA));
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
              Executable.require(
                      "It fetches ClickHouse. Install Node.js, which includes it.", "npm")
                  .run(dir, "pack", "@chdb/" + name + "@" + CHDB);
              unpack(dir, "chdb-" + name + "-" + CHDB + ".tgz", "package/libchdb.so");
            })
        .resolve("package/libchdb.so");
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

  /** Installs conda-forge packages into {@code env} under the folder. */
  public static void conda(Path dir, String... packages) {
    List<Object> arguments = new ArrayList<>(List.of("create", "--yes", "--quiet"));
    arguments.addAll(List.of("--prefix", dir.resolve("env")));
    arguments.addAll(List.of("--override-channels", "--channel", "conda-forge"));
    arguments.addAll(List.of(packages));
    Executable.require(
            "One of them fetches %s from conda-forge. Install micromamba or Miniforge."
                .formatted(packages[packages.length - 1]),
            "micromamba",
            "mamba",
            "conda")
        .run(dir, arguments.toArray());
  }

  // One at a time: Maven 3.8 does not lock its local repository.
  private static synchronized void maven(Path dir, String goal, String option, String into) {
    Executable.require("It fetches Kafka and the registry. Install Maven 3.8 or later.", "mvn")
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
    Executable.require("Install it with the system's package manager.", "tar")
        .run(dir, arguments.toArray());
    FileUtils.delete(dir.resolve(archive));
  }
}
