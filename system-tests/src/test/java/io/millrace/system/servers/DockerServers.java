package io.millrace.system.servers;

import static org.testcontainers.containers.wait.strategy.Wait.forHttp;
import static org.testcontainers.containers.wait.strategy.Wait.forLogMessage;

import io.millrace.compose.Await;
import io.millrace.compose.Downloads;
import io.millrace.compose.KafkaSpec;
import io.millrace.compose.Loopback;
import io.millrace.compose.ReplicaSet;
import io.millrace.compose.Server;
import io.millrace.compose.StackException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.containers.GenericContainer;
import org.testcontainers.containers.wait.strategy.WaitStrategy;

/** The servers in Docker. Testcontainers removes them when this JVM ends. */
final class DockerServers {
  private static final int KAFKA_PORT = 9092;
  private static final int REGISTRY_PORT = 8080;
  private static final int CLICKHOUSE_PORT = 8123;

  private final List<GenericContainer<?>> containers = new CopyOnWriteArrayList<>();
  private final Map<Server, String> addresses = new ConcurrentHashMap<>();

  private DockerServers() {}

  /** A remote engine will not do: MongoDB and Kafka advertise loopback addresses. */
  static boolean engineAnswers() {
    DockerClientFactory docker = DockerClientFactory.instance();
    return docker.isDockerAvailable()
        && Set.of("localhost", Loopback.HOST).contains(docker.dockerHostIpAddress());
  }

  static DockerServers start(Set<Server> servers, Consumer<String> progress) {
    DockerServers started = new DockerServers();
    servers.forEach(server -> progress.accept("Starting " + server.title() + " in Docker"));
    try {
      Await.forAll(servers, server -> started.addresses.put(server, started.start(server)));
    } catch (RuntimeException e) {
      started.stop();
      throw new StackException(
          "Cannot start the servers in Docker: %s\nCheck that the engine can pull images."
              .formatted(e.getMessage()));
    }
    return started;
  }

  Map<Server, String> addresses() {
    return Map.copyOf(addresses);
  }

  private void stop() {
    containers.forEach(GenericContainer::stop);
  }

  private String start(Server server) {
    int port = Loopback.freePort();
    return switch (server) {
      case MONGODB -> mongodb(port);
      case KAFKA -> kafka(port);
      case REGISTRY -> registry(port);
      case CLICKHOUSE -> clickhouse(port);
    };
  }

  /** The same port inside and out, so that the member's address is right for both sides. */
  private String mongodb(int port) {
    ReplicaSet set = new ReplicaSet("rs0", List.of(port));
    GenericContainer<?> container = new GenericContainer<>("mongo:" + Downloads.MONGODB);
    container.setCommand("--replSet=" + set.name(), "--port=" + port, "--bind_ip_all");
    run(container, port, port, forLogMessage(".*Waiting for connections.*", 1));
    set.initiate();
    return set.uri();
  }

  private String kafka(int port) {
    GenericContainer<?> container = new GenericContainer<>("apache/kafka:" + Downloads.KAFKA);
    Map<String, String> node =
        Map.of(
            "process.roles", "broker,controller",
            "node.id", "1",
            "listeners", "CLIENT://:9092,CONTROLLER://:9093,BROKER://:9094",
            "advertised.listeners",
                "CLIENT://" + Loopback.address(port) + ",BROKER://localhost:9094",
            "listener.security.protocol.map",
                "CLIENT:PLAINTEXT,CONTROLLER:PLAINTEXT,BROKER:PLAINTEXT",
            "inter.broker.listener.name", "BROKER",
            "controller.listener.names", "CONTROLLER",
            "controller.quorum.voters", "1@localhost:9093");
    for (Map<String, String> settings : List.of(KafkaSpec.SINGLE_NODE, node)) {
      settings.forEach(
          (key, value) ->
              container.addEnv("KAFKA_" + key.toUpperCase(Locale.ROOT).replace('.', '_'), value));
    }
    run(container, port, KAFKA_PORT, forLogMessage(".*Kafka Server started.*", 1));
    return Loopback.address(port);
  }

  private String registry(int port) {
    GenericContainer<?> container =
        new GenericContainer<>("apicurio/apicurio-registry:" + Downloads.APICURIO);
    run(container, port, REGISTRY_PORT, forHttp("/apis/ccompat/v7/subjects"));
    return Loopback.url(port);
  }

  private String clickhouse(int port) {
    GenericContainer<?> container = new GenericContainer<>("clickhouse/clickhouse-server:26.7");
    // Otherwise a user without a password may connect only from inside the container.
    container.addEnv("CLICKHOUSE_SKIP_USER_SETUP", "1");
    run(container, port, CLICKHOUSE_PORT, forHttp("/ping"));
    return Loopback.url(port);
  }

  private void run(GenericContainer<?> container, int hostPort, int port, WaitStrategy ready) {
    container.addExposedPort(port);
    container.setPortBindings(List.of(Loopback.address(hostPort) + ":" + port));
    container.setWaitStrategy(ready.withStartupTimeout(Await.START_LIMIT));
    containers.add(container);
    container.start();
  }
}
