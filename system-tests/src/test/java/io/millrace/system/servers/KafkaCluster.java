package io.millrace.system.servers;

import static java.util.stream.Collectors.joining;

import io.millrace.compose.KafkaSpec;
import io.millrace.compose.Loopback;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Three brokers that are also the controllers, with the settings that are usual in production. */
public final class KafkaCluster implements AutoCloseable {
  private static final int BROKERS = 3;

  private final ProcessGroup group;
  private final List<Node> brokers;

  private KafkaCluster(ProcessGroup group, List<Node> brokers) {
    this.group = group;
    this.brokers = brokers;
  }

  /**
   * Each broker has a second listener, which advertises what {@code proxy} gives for its address.
   */
  public static KafkaCluster start(Path dir, UnaryOperator<String> proxy) {
    return ProcessGroup.start(
        dir,
        group -> {
          List<Integer> controllers = Stream.generate(Loopback::freePort).limit(BROKERS).toList();
          Map<String, String> shared =
              new HashMap<>(
                  Map.of(
                      "offsets.topic.replication.factor",
                      "3",
                      "transaction.state.log.replication.factor",
                      "3",
                      "transaction.state.log.min.isr",
                      "2",
                      "min.insync.replicas",
                      "2",
                      "broker.session.timeout.ms",
                      "5000",
                      "broker.heartbeat.interval.ms",
                      "1000",
                      "replica.lag.time.max.ms",
                      "10000",
                      "listener.security.protocol.map",
                      "CLIENT:PLAINTEXT,PROXIED:PLAINTEXT,CONTROLLER:PLAINTEXT",
                      "cluster.id",
                      KafkaSpec.newClusterId()));
          shared.put(
              "controller.quorum.voters",
              IntStream.range(0, BROKERS)
                  .mapToObj(id -> id + "@" + Loopback.address(controllers.get(id)))
                  .collect(joining(",")));
          List<Node> brokers = new ArrayList<>();
          for (int id = 0; id < BROKERS; id++) {
            int port = Loopback.freePort();
            String proxied = Loopback.address(Loopback.freePort());
            String listeners =
                "CLIENT://%s,CONTROLLER://%s,PROXIED://"
                    .formatted(Loopback.address(port), Loopback.address(controllers.get(id)));
            Map<String, String> settings = new HashMap<>(shared);
            settings.putAll(
                Map.of(
                    "node.id",
                    Integer.toString(id),
                    "listeners",
                    listeners + proxied,
                    "advertised.listeners",
                    listeners + proxy.apply(proxied)));
            brokers.add(
                new Node(
                    group.add("kafka-" + id, new KafkaSpec(port, controllers.get(id), settings))));
          }
          group.startAll();
          return new KafkaCluster(group, brokers);
        });
  }

  public String bootstrapServers() {
    return brokers.stream().map(Node::address).collect(joining(","));
  }

  public List<Node> brokers() {
    return brokers;
  }

  @Override
  public void close() {
    group.close();
  }
}
