package io.millrace.system.soak;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;

import io.millrace.compose.Server;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Processes;
import io.millrace.system.harness.Proxy;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Table;
import io.millrace.system.harness.Waiter;
import io.millrace.system.servers.Node;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** Applies faults. Each asserts that it has fired, and ends even if that assertion fails. */
final class Injector {
  private final Rig rig;
  private final Pipeline pipeline;
  final TableFaults tables;
  private final AtomicInteger turns = new AtomicInteger();
  private final AtomicInteger replays = new AtomicInteger();
  private final AtomicInteger probes = new AtomicInteger();

  Injector(Rig rig) {
    this.rig = rig;
    tables = new TableFaults(rig);
    this.pipeline = rig.pipeline;
  }

  /** Begins the fault, calls {@code meanwhile} once it has fired, and ends it. */
  void apply(Fault fault, Runnable meanwhile) {
    switch (fault) {
      case KILL_CAPTURE -> killJob("capture", meanwhile);
      case PAUSE_CAPTURE -> pauseJob("capture", meanwhile);
      case KILL_LOAD -> killJob("load", meanwhile);
      case PAUSE_LOAD -> pauseJob("load", meanwhile);
      case KILL_KAFKA -> kill(rig.brokers.brokers(), meanwhile);
      case PAUSE_KAFKA -> pause(rig.brokers.brokers(), meanwhile);
      case KILL_BROKER -> kill(List.of(inTurn(rig.brokers.brokers())), meanwhile);
      case PAUSE_BROKER -> pause(List.of(inTurn(rig.brokers.brokers())), meanwhile);
      case CUT_KAFKA -> cut(rig.kafkaProxies, meanwhile);
      case STALL_KAFKA -> stall(rig.kafkaProxies, meanwhile);
      case REFUSE_TABLE ->
          tables.refuse(
              inTurn(
                  List.of(
                      rig.shop.accounts().table(), rig.shop.history(), rig.shop.ledger().table())),
              meanwhile);
      case FILL_DISK -> tables.fillDisk(meanwhile);
      case RETYPE -> tables.retype();
      case KILL_REGISTRY -> kill(Server.REGISTRY, meanwhile);
      case PAUSE_REGISTRY -> pause(List.of(rig.stack.node(Server.REGISTRY)), meanwhile);
      case CUT_REGISTRY -> cut(List.of(rig.registryProxy), meanwhile);
      case STALL_REGISTRY -> stall(List.of(rig.registryProxy), meanwhile);
      case KILL_CLICKHOUSE -> kill(Server.CLICKHOUSE, meanwhile);
      case PAUSE_CLICKHOUSE -> pause(List.of(rig.stack.node(Server.CLICKHOUSE)), meanwhile);
      case CUT_CLICKHOUSE -> cut(List.of(rig.clickHouseProxy), meanwhile);
      case STALL_CLICKHOUSE -> stall(List.of(rig.clickHouseProxy), meanwhile);
      case KILL_PRIMARY -> killPrimary(meanwhile);
      case PAUSE_PRIMARY -> pausePrimary(meanwhile);
      case CUT_MONGODB -> cut(List.of(rig.mongoProxy), meanwhile);
      case STALL_MONGODB -> stall(List.of(rig.mongoProxy), meanwhile);
      case RESTORE_CLICKHOUSE -> restoreClickHouse(meanwhile);
      case RESTORE_KAFKA -> restoreKafka(meanwhile);
      case RESTORE_MONGODB -> restoreMongoDb(meanwhile);
      case RESYNC -> resync(rig.shop.accounts());
      case REPLAY -> replay(rig.shop.all().get(replays.getAndIncrement() % 2).table());
    }
  }

  private void killJob(String stage, Runnable meanwhile) {
    rig.job(stage).kill();
    meanwhile.run();
    rig.start(stage);
  }

  private void pauseJob(String stage, Runnable meanwhile) {
    Job job = rig.job(stage);
    job.pause();
    during(() -> awaitFrozen(job.pid()), meanwhile, job::resume);
  }

  private void kill(Server server, Runnable meanwhile) {
    assertThat(rig.stack.pids()).containsKey(server);
    rig.stack.node(server).kill();
    during(
        () -> assertThat(rig.stack.pids()).doesNotContainKey(server),
        meanwhile,
        () -> rig.stack.restart(server));
  }

  private void kill(List<Node> nodes, Runnable meanwhile) {
    assertThat(nodes).allMatch(Node::isRunning);
    nodes.forEach(Node::kill);
    during(
        () -> assertThat(nodes).noneMatch(Node::isRunning),
        meanwhile,
        () -> Parallel.forEach(nodes, Node::restart));
  }

  private void pause(List<Node> nodes, Runnable meanwhile) {
    nodes.forEach(Node::pause);
    during(
        () -> nodes.forEach(node -> awaitFrozen(node.pid())),
        meanwhile,
        () -> nodes.forEach(Node::resume));
  }

  private <T> T inTurn(List<T> choices) {
    return choices.get(turns.getAndIncrement() % choices.size());
  }

  private void killPrimary(Runnable meanwhile) {
    Node primary = rig.replicaSet.primary();
    primary.kill();
    during(() -> awaitSuccessor(primary), meanwhile, primary::restart);
  }

  private void pausePrimary(Runnable meanwhile) {
    Node primary = rig.replicaSet.primary();
    primary.pause();
    during(() -> awaitSuccessor(primary), meanwhile, primary::resume);
  }

  private void restoreClickHouse(Runnable meanwhile) {
    Table probe = pipeline.table(probeName());
    restore(
        List.of(rig.stack.node(Server.CLICKHOUSE)),
        () -> probe.create("(n Int8) ENGINE = Log"),
        meanwhile);
    assertThat(probe.exists()).isFalse();
  }

  private void restoreKafka(Runnable meanwhile) {
    String probe = pipeline.name() + "-" + probeName();
    restore(
        rig.brokers.brokers(),
        () ->
            pipeline.await(
                "Kafka", () -> pipeline.kafka().createCompacted(probe + "-" + probeName(), 1)),
        meanwhile);
    pipeline.await(
        "the probe to be gone", () -> assertThat(pipeline.kafka().topics(probe)).isEmpty());
  }

  private void restoreMongoDb(Runnable meanwhile) {
    Source probe = pipeline.source(pipeline.name() + "-uncaptured", probeName());
    AtomicLong term = new AtomicLong();
    restore(
        rig.replicaSet.members(),
        () ->
            pipeline.await(
                "MongoDB to take a write",
                () -> assertThatNoException().isThrownBy(() -> probe.insert("{}"))),
        () -> {
          meanwhile.run();
          term.set(rig.replicaSet.term());
        });
    // The workload's client accepts no primary of an earlier term than it has seen.
    pipeline.await(
        "the earlier term",
        () ->
            assertThatNoException()
                .isThrownBy(
                    () -> {
                      while (rig.replicaSet.term() < term.get()) {
                        rig.replicaSet.stepDown();
                      }
                    }));
    assertThat(probe.documents()).isEmpty();
  }

  /** What {@code probe} writes after the backup shows, by being gone, that the fault has fired. */
  private static void restore(List<Node> nodes, Runnable probe, Runnable meanwhile) {
    Node.backUp(nodes);
    probe.run();
    meanwhile.run();
    nodes.forEach(Node::putBackupBack);
    Parallel.forEach(nodes, Node::restart);
  }

  private String probeName() {
    return "probe" + probes.incrementAndGet();
  }

  private void awaitSuccessor(Node lost) {
    assertThat(rig.replicaSet.primary().address()).isNotEqualTo(lost.address());
  }

  private void cut(List<Proxy> proxies, Runnable meanwhile) {
    proxies.forEach(Proxy::cut);
    during(
        () ->
            pipeline.awaitTrue(
                "a job to be turned away",
                () -> proxies.stream().anyMatch(it -> it.refusals() > 0)),
        meanwhile,
        () -> proxies.forEach(Proxy::heal));
  }

  private void stall(List<Proxy> proxies, Runnable meanwhile) {
    proxies.forEach(Proxy::stall);
    during(
        () ->
            pipeline.awaitTrue(
                "a job to be kept waiting", () -> proxies.stream().anyMatch(Proxy::isHolding)),
        meanwhile,
        () -> proxies.forEach(Proxy::heal));
  }

  private void resync(Source source) {
    long beganMillis = System.currentTimeMillis();
    untilItSucceeds("resync", source.namespace());
    pipeline.await(
        "the rows of the resync",
        () ->
            assertThat(
                    source
                        .table()
                        .with(
                            "WHERE toString(_id) LIKE '-%' AND _changed_at > fromUnixTimestamp64Milli("
                                + beganMillis
                                + ")")
                        .count())
                .isEqualTo(Workload.LASTING_IDS));
  }

  private void replay(Table table) {
    String[] before = new String[1];
    pipeline.await("ClickHouse", () -> before[0] = table.storage().property("uuid"));
    untilItSucceeds("replay", table.routedName());
    pipeline.await(
        "the rebuilt table",
        () -> assertThat(table.storage().property("uuid")).isNotEmpty().isNotEqualTo(before[0]));
  }

  /** A command gives up on a server that another fault holds, and its user then tries again. */
  private void untilItSucceeds(String command, String argument) {
    pipeline.await(
        command + " to succeed",
        () -> {
          Job job = rig.command(command, argument);
          assertThat(job.awaitExit(Waiter.PATIENCE)).as(job::report).isZero();
        });
  }

  static void during(Runnable fired, Runnable meanwhile, Runnable end) {
    try {
      fired.run();
      meanwhile.run();
    } finally {
      end.run();
    }
  }

  private void awaitFrozen(long pid) {
    pipeline.awaitTrue("process " + pid + " to freeze", () -> Processes.isFrozen(pid));
  }
}
