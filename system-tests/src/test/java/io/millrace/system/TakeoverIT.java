package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Background;
import io.millrace.system.harness.Event;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.PipelineFile;
import io.millrace.system.harness.Proxy;
import io.millrace.system.harness.Source;
import java.time.Duration;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.common.IsolationLevel;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Capture's Kafka transactions: expiry, a rival, and a job that wakes too late. */
class TakeoverIT {
  private static final Duration SILENCE_BEFORE_TAKEOVER = Duration.ofSeconds(10);

  @AutoClose private final Pipeline pipeline = new Pipeline("takeover");

  private final Source counter = pipeline.source("counter");
  private Job capture;

  @BeforeAll
  void start() {
    counter.withImages().insert("{_id: 1, n: 0}");
    capture = pipeline.capture();
    pipeline.load();
    pipeline.awaitCaptured();
  }

  /** The class's own pipeline is the neighbour. */
  @Test
  void killBeforeACheckpointsCommitLosesNothingAndANeighbourIsUndisturbed() {
    try (Pipeline killed = new Pipeline("takeover");
        Proxy kafka = killed.proxyKafka()) {
      Source ledger = killed.source("ledger").insert("{_id: -1}");
      Job doomed =
          killed.start(
              killed.file().copy().kafka("properties", "{transaction.timeout.ms: 5000}"),
              "capture");
      killed.load();
      killed.awaitCaptured();
      int written;
      try (Background writer = new Background(id -> ledger.insert("{_id: " + id + "}"))) {
        killed.await(
            "live writes", () -> assertThat(ledger.topic().events()).hasSizeGreaterThan(20));
        // The checkpoint that asks for this commit must not count its records as delivered.
        kafka.loseCommits();
        killed.awaitTrue("a commit to be lost", () -> kafka.lostCommits() > 0);
        doomed.kill();
        written = writer.steps();
      }
      assertThat(hasUncommittedRecords(ledger)).isTrue();
      killed.await(
          "the broker to expire the transaction",
          () -> assertThat(transactionState(killed)).isEqualTo(TransactionState.COMPLETE_ABORT));
      pipeline.awaitCaptured();

      kafka.heal();
      killed.capture();

      ledger.awaitLoaded();
      assertThat(ledger.topic().events())
          .extracting(Event::id)
          .doesNotHaveDuplicates()
          .hasSizeGreaterThan(written);
      pipeline.awaitCaptured();
      assertThat(capture.output()).doesNotContainIgnoringCase("fenced");
    }
  }

  @Test
  void secondCaptureIsRefusedWhileTheFirstLives() {
    Source ledger = pipeline.source("ledger").insert("{_id: -1}");
    pipeline.awaitCaptured();
    int events = ledger.topic().events().size();

    Job refused = pipeline.start(elsewhere("rival"), "capture").awaitExit(1);

    assertThat(refused.output()).containsIgnoringCase("another capture");
    pipeline.awaitCaptured();
    assertThat(capture.output()).doesNotContainIgnoringCase("fenced");
    assertThat(ledger.topic().events()).hasSize(events);
  }

  @Test
  void captureThatWakesAfterItsSuccessorIsFenced() {
    try (Background writer = new Background(n -> counter.set(1, "{n: " + (n + 1) + "}"))) {
      pauseWithOpenTransaction(counter);
      // Leaves the sleeper changes that it has yet to read.
      int atPause = writer.steps();
      pipeline.awaitTrue("more writes", () -> writer.steps() > atPause + 3);
    }
    pipeline.await(
        "the heartbeat to fall silent",
        () -> assertThat(transactionAge()).isGreaterThan(SILENCE_BEFORE_TAKEOVER));
    Job successor = pipeline.start(elsewhere("successor"), "capture");
    pipeline.awaitCaptured();
    counter.set(1, "{n: -1}");
    counter.table().awaitRows("n", "-1");

    capture.expectEnd().resume();
    capture.awaitExit(1);
    capture = successor;

    pipeline.awaitCaptured();
    assertThat(counter.topic().folded().values())
        .extracting(event -> event.text("after.n"))
        .containsExactly("-1");
    assertThat(counter.table().rows("n")).containsExactly("-1");
  }

  private PipelineFile elsewhere(String stateDir) {
    return pipeline.file().copy().pipeline("state-dir", stateDir);
  }

  /** Returns with capture paused, and some of the source's changes written but not committed. */
  private void pauseWithOpenTransaction(Source source) {
    pipeline.awaitTrue(
        "a pause inside a transaction",
        () -> {
          capture.pause();
          boolean open =
              hasUncommittedRecords(source)
                  && transactionState(pipeline) == TransactionState.ONGOING;
          if (!open) {
            capture.resume();
          }
          return open;
        });
  }

  private boolean hasUncommittedRecords(Source source) {
    String topic = source.topic().name();
    int committed = pipeline.kafka().read(topic, IsolationLevel.READ_COMMITTED).size();
    return pipeline.kafka().read(topic, IsolationLevel.READ_UNCOMMITTED).size() > committed;
  }

  private static TransactionState transactionState(Pipeline pipeline) {
    return pipeline.kafka().transaction(transactionalId(pipeline)).state();
  }

  private static String transactionalId(Pipeline pipeline) {
    return "millrace-" + pipeline.name() + "-0";
  }

  /** While capture is paused inside a transaction, this is how long it has been silent. */
  private Duration transactionAge() {
    long beganMillis =
        pipeline
            .kafka()
            .transaction(transactionalId(pipeline))
            .transactionStartTimeMs()
            .orElseThrow();
    return Duration.ofMillis(System.currentTimeMillis() - beganMillis);
  }
}
