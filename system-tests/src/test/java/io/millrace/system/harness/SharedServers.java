package io.millrace.system.harness;

import static org.junit.jupiter.api.Assumptions.abort;

import io.millrace.compose.Stack;
import io.millrace.system.servers.ServerProvider;
import io.millrace.system.servers.StackFaults;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The servers that all test classes share. They start on first use and stop with the JVM. With
 * {@code -Dmillrace.stack=DIR} they are that folder's stack, which is left running.
 */
public record SharedServers(
    Mongo mongo, Kafka kafka, Registry registry, ClickHouse clickHouse, Optional<Stack> stack) {
  private static @Nullable SharedServers started;

  public static synchronized SharedServers get() {
    if (started == null) {
      String kept = System.getProperty("millrace.stack", "");
      started = kept.isEmpty() ? temporary() : kept(Project.ROOT.resolve(kept));
    }
    return started;
  }

  /** The processes, to kill or pause. A class that does so must be {@code @Isolated}. */
  public StackFaults processes() {
    return stack
        .map(StackFaults::new)
        .orElseGet(
            () ->
                abort(
                    "This test kills servers, so it needs local ones: give -Dmillrace.stack=DIR"));
  }

  SharedServers with(Kafka own) {
    return new SharedServers(mongo, own, registry, clickHouse, Optional.empty());
  }

  SharedServers with(Registry own) {
    return new SharedServers(mongo, kafka, own, clickHouse, Optional.empty());
  }

  private static SharedServers kept(Path dir) {
    Stack stack = Stack.up(dir, System.out::println);
    return at(
        stack.mongodb(), stack.kafka(), stack.registry(), stack.clickhouse(), Optional.of(stack));
  }

  private static SharedServers temporary() {
    ServerProvider servers = ServerProvider.start(Project.newFolder("stack"), System.out::println);
    return at(
        servers.mongodb(),
        servers.kafka(),
        servers.registry(),
        servers.clickhouse(),
        servers.stack());
  }

  private static SharedServers at(
      String mongo, String kafka, String registry, String clickHouse, Optional<Stack> stack) {
    return new SharedServers(
        Mongo.connect(mongo),
        new Kafka(kafka),
        new Registry(registry),
        new ClickHouse(clickHouse),
        stack);
  }
}
