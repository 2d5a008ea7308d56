package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.github.dockerjava.api.model.ExposedPort;
import com.github.dockerjava.api.model.PortBinding;
import com.github.dockerjava.api.model.Ports;
import io.millrace.system.harness.ClickHouse;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.containers.GenericContainer;
import org.testcontainers.containers.Network;
import org.testcontainers.containers.wait.strategy.Wait;
import org.testcontainers.images.builder.Transferable;

/** {@code sink.cluster}, on three replicas. The embedded ClickHouse cannot replicate. */
class ReplicatedIT {
  private static final int HTTP_PORT = 8123;
  private static final String CLUSTER =
      """
      <clickhouse>
        <zookeeper><node><host>ch0</host><port>9181</port></node></zookeeper>
        <distributed_ddl><path>/clickhouse/task_queue/ddl</path></distributed_ddl>
        <macros><shard>1</shard><replica>%1$s</replica></macros>
        <interserver_http_host>%1$s</interserver_http_host>
        <remote_servers><three><shard>
          <internal_replication>true</internal_replication>
          <replica><host>ch0</host><port>9000</port></replica>
          <replica><host>ch1</host><port>9000</port></replica>
          <replica><host>ch2</host><port>9000</port></replica>
        </shard></three></remote_servers>
        %2$s
      </clickhouse>
      """;
  private static final String KEEPER =
      """
      <keeper_server>
        <tcp_port>9181</tcp_port>
        <server_id>1</server_id>
        <log_storage_path>/var/lib/clickhouse/coordination/log</log_storage_path>
        <snapshot_storage_path>/var/lib/clickhouse/coordination/snapshots</snapshot_storage_path>
        <raft_configuration><server><id>1</id><hostname>ch0</hostname><port>9234</port></server></raft_configuration>
      </keeper_server>
      """;

  private final List<GenericContainer<?>> replicas = new ArrayList<>();
  private Network network;

  @BeforeAll
  void start() {
    assumeTrue(
        DockerClientFactory.instance().isDockerAvailable(),
        "Replicated ClickHouse needs a Docker engine");
    network = Network.newNetwork();
    for (int i = 0; i < 3; i++) {
      GenericContainer<?> replica = new GenericContainer<>("clickhouse/clickhouse-server:26.7");
      replica
          .withNetwork(network)
          .withNetworkAliases("ch" + i)
          .withEnv("CLICKHOUSE_SKIP_USER_SETUP", "1")
          .withCopyToContainer(
              Transferable.of(CLUSTER.formatted("ch" + i, i == 0 ? KEEPER : "")),
              "/etc/clickhouse-server/config.d/cluster.xml")
          .withExposedPorts(HTTP_PORT)
          .withCreateContainerCmdModifier(
              command ->
                  command
                      .getHostConfig()
                      .withPortBindings(
                          new PortBinding(
                              Ports.Binding.bindIp("127.0.0.1"), ExposedPort.tcp(HTTP_PORT))))
          .waitingFor(Wait.forHttp("/ping"));
      replicas.add(replica);
      replica.start();
    }
  }

  @AfterAll
  void stop() {
    replicas.forEach(GenericContainer::stop);
    if (network != null) {
      network.close();
    }
  }

  private String address(int replica) {
    return "127.0.0.1:" + replicas.get(replica).getMappedPort(HTTP_PORT);
  }

  /** The test reads the first replica, which load writes to last. */
  @Test
  void everyReplicaGetsTheRowsThroughEvolutionReplayAndTheLossOfAHost() {
    try (Pipeline pipeline = new Pipeline("replicated", new ClickHouse("http://" + address(0)))) {
      Source orders =
          pipeline.source("orders").insert("{_id: 1, status: 'new'}", "{_id: 2, status: 'new'}");
      pipeline
          .file()
          .clickHouseAt(String.join(",", address(2), address(1), address(0)))
          .sink("cluster", "three")
          .route(orders, "order-by: [status]");
      pipeline.run();
      orders.awaitLoaded();
      assertThat(orders.table().storage().property("engine"))
          .isEqualTo("ReplicatedReplacingMergeTree");

      orders.set(1, "{status: 'paid', total: 2.5}");
      orders.awaitLoaded();
      pipeline.start("replay", orders.table().routedName()).awaitExit(0);
      orders.insert("{_id: 3, status: 'new'}").awaitLoaded();

      replicas.get(2).stop();
      orders.set(1, "{status: 'shipped', carrier: 'post'}");
      orders.delete(2);
      orders.awaitLoaded();
    }
  }
}
