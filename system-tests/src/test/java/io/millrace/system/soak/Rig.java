package io.millrace.system.soak;

import static java.util.stream.Collectors.joining;

import io.millrace.system.harness.Job;
import io.millrace.system.harness.Kafka;
import io.millrace.system.harness.Mongo;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.PipelineFile;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Proxy;
import io.millrace.system.harness.SharedServers;
import io.millrace.system.servers.KafkaCluster;
import io.millrace.system.servers.MongoDeployment;
import io.millrace.system.servers.MongoOptions;
import io.millrace.system.servers.Node;
import io.millrace.system.servers.StackFaults;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A pipeline on a replica set of three and three brokers, whose jobs reach each server through a
 * proxy.
 */
final class Rig implements AutoCloseable {
  final StackFaults stack = SharedServers.get().processes();
  final MongoDeployment replicaSet =
      MongoDeployment.replicaSet(Project.newFolder("mongodb"), 3, MongoOptions.defaults());
  final Mongo mongo = Mongo.connect(replicaSet.uri());
  final List<Proxy> kafkaProxies = new ArrayList<>();
  final KafkaCluster brokers = KafkaCluster.start(Project.newFolder("kafka"), this::proxyBroker);
  private final Kafka kafka = new Kafka(brokers.bootstrapServers());
  final Pipeline pipeline =
      new Pipeline(
          "soak",
          new SharedServers(
              mongo,
              kafka,
              SharedServers.get().registry(),
              SharedServers.get().clickHouse(),
              Optional.empty()));
  final Shop shop = Shop.create(pipeline);
  final Proxy mongoProxy = Proxy.socks(replicaSet.members().stream().map(Node::address).toList());

  final Proxy registryProxy;
  final Proxy clickHouseProxy;

  private final PipelineFile commandFile;
  private final Map<String, Job> jobs = new ConcurrentHashMap<>();

  Rig(boolean vectors) {
    PipelineFile file = pipeline.file().sink("deletion-vectors", vectors ? "always" : "never");
    file.kafka("partitions", 2).pipeline("parallelism", 2).pipeline("checkpoint.interval", "1s");
    // Slow enough for other faults to strike in the middle of a resync.
    file.source("resync.rate", 10_000);
    file.route(shop.prices())
        .route(shop.prices().namespace(), shop.keptPrices(), "deletes: ignore")
        .route(shop.accounts(), "order-by: [status]")
        .route(shop.ledger(), "partition-by: intDiv(day, 10)")
        .route(shop.ledger().namespace(), shop.history(), "mode: history");
    // Not through the proxies, so that what a proxy counts is the jobs' own traffic.
    commandFile = file.copy();
    file.kafka(
        "bootstrap.servers", kafkaProxies.stream().map(Proxy::address).collect(joining(",")));
    registryProxy = pipeline.proxyRegistry();
    clickHouseProxy = pipeline.proxyClickHouse();
    file.source(
        "connection.options",
        "proxyHost=127.0.0.1&proxyPort=" + URI.create("tcp://" + mongoProxy.address()).getPort());
  }

  private String proxyBroker(String address) {
    Proxy proxy = new Proxy(address);
    kafkaProxies.add(proxy);
    return proxy.address();
  }

  /** Starts {@code capture} or {@code load}, as a supervisor would. */
  void start(String stage) {
    jobs.put(stage, pipeline.start(stage));
  }

  Job job(String stage) {
    return Objects.requireNonNull(jobs.get(stage));
  }

  Job command(String command, String... arguments) {
    return pipeline.start(commandFile, command, arguments).expectEnd();
  }

  @Override
  public void close() {
    try (replicaSet;
        mongo;
        brokers;
        kafka;
        mongoProxy;
        registryProxy;
        clickHouseProxy) {
      pipeline.close();
    } finally {
      kafkaProxies.forEach(Proxy::close);
    }
  }
}
