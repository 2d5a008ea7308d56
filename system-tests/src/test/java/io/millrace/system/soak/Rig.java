package io.millrace.system.soak;

import io.millrace.system.harness.Job;
import io.millrace.system.harness.Mongo;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.PipelineFile;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Proxy;
import io.millrace.system.harness.SharedServers;
import io.millrace.system.servers.MongoDeployment;
import io.millrace.system.servers.MongoOptions;
import io.millrace.system.servers.Node;
import io.millrace.system.servers.StackFaults;
import java.net.URI;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/** A pipeline on a replica set of three, whose jobs reach each server through a proxy. */
final class Rig implements AutoCloseable {
  final StackFaults stack = SharedServers.get().processes();
  final MongoDeployment replicaSet =
      MongoDeployment.replicaSet(Project.newFolder("mongodb"), 3, MongoOptions.defaults());
  final Mongo mongo = Mongo.connect(replicaSet.uri());
  final Pipeline pipeline = new Pipeline("soak", mongo);
  final Shop shop = Shop.create(pipeline);
  final Proxy mongoProxy = Proxy.socks(replicaSet.members().stream().map(Node::address).toList());
  final Proxy kafkaProxy;
  final Proxy registryProxy;
  final Proxy clickHouseProxy;

  private final PipelineFile captureFile;
  private final PipelineFile commandFile;
  private final Map<String, Job> jobs = new ConcurrentHashMap<>();

  Rig(boolean vectors) {
    PipelineFile file = pipeline.file().sink("deletion-vectors", vectors ? "always" : "never");
    file.kafka("partitions", 2).pipeline("parallelism", 2).pipeline("checkpoint.interval", "1s");
    // Slow enough for other faults to strike in the middle of a resync.
    file.source("resync.rate", 1000);
    PipelineFile unrouted = file.copy();
    file.source("scan.full-changelog", true)
        .route(shop.accounts(), "order-by: [status]")
        .route(shop.ledger(), "partition-by: intDiv(day, 10)")
        .route(shop.ledger().namespace(), shop.history(), "mode: history");
    // Not through the proxies, so that what a proxy counts is the jobs' own traffic.
    commandFile = file.copy();
    kafkaProxy = pipeline.proxyKafka();
    registryProxy = pipeline.proxyRegistry();
    clickHouseProxy = pipeline.proxyClickHouse();
    // Capture's file does not demand images, since most of the collections have none.
    captureFile =
        unrouted
            .kafka("bootstrap.servers", kafkaProxy.address())
            .registryAt(registryProxy.address())
            .source(
                "connection.options",
                "proxyHost=127.0.0.1&proxyPort="
                    + URI.create("tcp://" + mongoProxy.address()).getPort());
  }

  /** Starts {@code capture} or {@code load}, as a supervisor would. */
  void start(String stage) {
    jobs.put(stage, pipeline.start(stage.equals("capture") ? captureFile : pipeline.file(), stage));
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
        mongoProxy;
        kafkaProxy;
        registryProxy;
        clickHouseProxy) {
      pipeline.close();
    }
  }
}
