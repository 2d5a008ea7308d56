package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.compose.Server;
import io.millrace.system.harness.Background;
import io.millrace.system.harness.Churn;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Processes;
import io.millrace.system.harness.SharedServers;
import io.millrace.system.harness.Source;
import io.millrace.system.servers.StackFaults;
import java.time.Duration;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Kafka, the registry or ClickHouse is killed or frozen under the running jobs, and returns. */
@Isolated
@Tag("soak")
class OutageIT {
  /** Longer than load waits for an answer from ClickHouse, which is the longest. */
  private static final Duration PAST_EVERY_TIMEOUT = Duration.ofSeconds(210);

  private final StackFaults stack = SharedServers.get().processes();
  @AutoClose private final Pipeline pipeline = new Pipeline("outage");
  private final Source stock = pipeline.source("stock");
  private final Churn churn = new Churn(stock, 500);

  @BeforeAll
  void start() {
    stock.fill(500, 0);
    pipeline.run();
    pipeline.awaitCaptured();
    stock.awaitLoaded();
  }

  @ParameterizedTest
  @EnumSource(names = {"KAFKA", "CLICKHOUSE"})
  void writesMadeWhileAServerIsDeadArriveOnceItReturns(Server server) {
    try (Background writer = new Background(unused -> churn.round())) {
      pipeline.awaitTrue("live writes", () -> writer.steps() > 5);
      whileDead(
          server, () -> IntStream.range(0, 5).forEach(n -> stock.update("{}", "{$inc: {n: 1}}")));
    }

    awaitRecovery();
  }

  @Test
  void knownSchemasFlowWhileTheRegistryIsDeadAndANewOneWaitsForIt() {
    whileDead(
        Server.REGISTRY,
        () -> {
          churn.round();
          stock.awaitLoaded();
          stock.insert("{_id: -1, colour: 'red'}");
        });

    awaitRecovery();
    assertThat(stock.table().whereId(-1).rows("colour")).containsExactly("red");
  }

  @ParameterizedTest
  @EnumSource(names = {"KAFKA", "REGISTRY", "CLICKHOUSE"})
  void serverFrozenPastEveryTimeoutIsWaitedOut(Server server) {
    String field = "while_" + server.key();
    stack.node(server).pause();
    try {
      churn.round();
      stock.update("{}", "{$set: {" + field + ": 1}}");
      pipeline.awaitElapsed("every time-out to pass", PAST_EVERY_TIMEOUT);
      assertThat(Processes.isFrozen(stack.pids().get(server))).isTrue();
      if (server != Server.CLICKHOUSE) {
        assertThat(stock.table().columns()).doesNotContain(field);
      }
    } finally {
      stack.node(server).resume();
    }

    awaitRecovery();
    assertThat(stock.table().columns()).contains(field);
  }

  private void whileDead(Server server, Runnable writes) {
    stack.node(server).kill();
    try {
      assertThat(stack.pids()).doesNotContainKey(server);
      writes.run();
    } finally {
      stack.restart(server);
    }
  }

  private void awaitRecovery() {
    stock.awaitLoaded();
    stock.topic().awaitKeysOf(stock);
    assertThat(pipeline.deadLetters()).isZero();
  }
}
