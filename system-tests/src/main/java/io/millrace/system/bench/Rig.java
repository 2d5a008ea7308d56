package io.millrace.system.bench;

import static java.util.stream.Collectors.joining;

import io.millrace.compose.Stack;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.clients.admin.Admin;

/** The four servers and the contenders' processes. All stop at the latest with this JVM. */
final class Rig implements AutoCloseable {
  /** In MongoDB and in ClickHouse. */
  static final String DATABASE = "bench";

  private final Path dir;
  private final Programs programs;
  private final Thread onExit = new Thread(this::stop, "stop-bench");
  private final Stack stack;
  private final Mongo mongo;
  private final ClickHouse clickHouse;

  Rig(Path dir, Optional<Path> profiles) throws IOException {
    this.dir = dir;
    this.programs = new Programs(dir.resolve("logs"), profiles);
    Runtime.getRuntime().addShutdownHook(onExit);
    this.stack = Stack.up(dir.resolve("stack"), System.err::println);
    this.mongo = new Mongo(stack.mongodb());
    this.clickHouse = new ClickHouse(stack.clickhouse());
  }

  Stack stack() {
    return stack;
  }

  Mongo mongo() {
    return mongo;
  }

  ClickHouse clickHouse() {
    return clickHouse;
  }

  Programs programs() {
    return programs;
  }

  /** Removes what earlier runs wrote, whose merges and compaction would slow the next. */
  void clear() {
    clickHouse.execute("DROP DATABASE IF EXISTS %s SYNC".formatted(DATABASE));
    clickHouse.execute("CREATE DATABASE " + DATABASE);
    try (Admin kafka = Admin.create(Map.of("bootstrap.servers", stack.kafka()))) {
      Set<String> topics =
          kafka.listTopics().names().toCompletionStage().toCompletableFuture().join();
      kafka
          .deleteTopics(topics.stream().filter(topic -> topic.startsWith("bench-")).toList())
          .all()
          .toCompletionStage()
          .toCompletableFuture()
          .join();
    }
  }

  /**
   * Writes the file of a new pipeline, which has only addresses and these settings.
   *
   * @param settings each {@code section.key: value}
   */
  Path pipeline(String collection, List<String> settings) {
    return pipeline(collection, settings, "");
  }

  /** The same, with an option for the collection's route unless that is empty. */
  Path pipeline(String collection, List<String> settings, String routeOption) {
    List<String> all = new ArrayList<>();
    all.add("source.uri: " + stack.mongodb());
    all.add("source.database: " + DATABASE);
    all.add("source.collection: " + collection);
    all.add("kafka.bootstrap.servers: " + stack.kafka());
    all.add("kafka.registry.url: " + stack.registry());
    all.add("sink.jdbc-url: " + jdbcUrl());
    all.addAll(settings);
    Map<String, String> sections = new LinkedHashMap<>();
    for (String setting : all) {
      String[] parts = setting.split("\\.", 2);
      sections.merge(parts[0] + ":\n", "  " + parts[1] + "\n", String::concat);
    }
    if (!routeOption.isEmpty()) {
      sections.put(
          "route:\n",
          "  - {source-table: %1$s.%2$s, sink-table: %1$s.%2$s, %3$s}\n"
              .formatted(DATABASE, collection, routeOption));
    }
    try {
      Path folder = Files.createDirectories(dir.resolve("pipelines"));
      return Files.writeString(
          folder.resolve("bench-" + System.currentTimeMillis() + ".yaml"),
          sections.entrySet().stream().map(e -> e.getKey() + e.getValue()).collect(joining()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  String jdbcUrl() {
    return "jdbc:clickhouse://" + URI.create(stack.clickhouse()).getAuthority();
  }

  /** Fails unless Millrace's table of this name holds exactly these documents. */
  void check(String table, Digest expected) {
    String name = DATABASE + "." + table;
    expected.requireEqual(name, Digest.of(clickHouse, name, Digest.Layout.NESTED));
  }

  @Override
  public void close() {
    mongo.close();
    stop();
    Runtime.getRuntime().removeShutdownHook(onExit);
  }

  private void stop() {
    programs.close();
    Stack.down(dir.resolve("stack"));
  }
}
