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
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/** Capture's Kafka transactions: expiry, a rival, and a job that wakes too late. In order. */
class TakeoverIT {
  private static final Duration SILENCE_BEFORE_TAKEOVER = Duration.ofSeconds(10);

  @AutoClose private final Pipeline pipeline = new Pipeline("takeover");
  @AutoClose private final Proxy kafka = pipeline.proxyKafka();
  private final Source ledger = pipeline.source("ledger");
  private final Source counter = pipeline.source("counter");
  private Job capture;

  @BeforeAll
  void start() {
    ledger.insert("{_id: -1}");
    counter.withImages().insert("{_id: 1, n: 0}");
    capture =
        pipeline.start(
            pipeline.file().copy().kafka("properties", "{transaction.timeout.ms: 5000}"),
            "capture");
    pipeline.load();
    pipeline.awaitCaptured();
  }

  @Test
  @Order(1)
  void killBeforeACheckpointsCommitLosesNothingAndANeighbourIsUndisturbed() {
    try (Pipeline neighbour = new Pipeline("takeover")) {
      Job neighbourCapture = neighbour.capture();
      int written;
      try (Background writer = new Background(id -> ledger.insert("{_id: " + id + "}"))) {
        pipeline.await(
            "live writes", () -> assertThat(ledger.topic().events()).hasSizeGreaterThan(20));
        // The checkpoint that asks for this commit must not count its records as delivered.
        kafka.loseCommits();
        pipeline.awaitTrue("a commit to be lost", () -> kafka.lostCommits() > 0);
        capture.kill();
        written = writer.steps();
      }
      assertThat(hasUncommittedRecords(ledger)).isTrue();
      pipeline.await(
          "the broker to expire the transaction",
          () -> assertThat(transactionState()).isEqualTo(TransactionState.COMPLETE_ABORT));
      neighbour.awaitCaptured();

      kafka.heal();
      capture = pipeline.capture();

      ledger.awaitLoaded();
      assertThat(ledger.topic().events())
          .extracting(Event::id)
          .doesNotHaveDuplicates()
          .hasSizeGreaterThan(written);
      neighbour.awaitCaptured();
      assertThat(neighbourCapture.output()).doesNotContainIgnoringCase("fenced");
    }
  }

  @Test
  @Order(2)
  void secondCaptureIsRefusedWhileTheFirstLives() {
    pipeline.awaitCaptured();
    int events = ledger.topic().events().size();

    Job refused = pipeline.start(elsewhere("rival"), "capture").awaitExit(1);

    assertThat(refused.output()).containsIgnoringCase("another capture");
    pipeline.awaitCaptured();
    assertThat(capture.output()).doesNotContainIgnoringCase("fenced");
    assertThat(ledger.topic().events()).hasSize(events);
  }

  @Test
  @Order(3)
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
    pipeline.start(elsewhere("successor"), "capture");
    pipeline.awaitCaptured();
    counter.set(1, "{n: -1}");
    counter.table().awaitRows("n", "-1");

    capture.expectEnd().resume();
    capture.awaitExit(1);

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
              hasUncommittedRecords(source) && transactionState() == TransactionState.ONGOING;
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

  private TransactionState transactionState() {
    return pipeline.kafka().transaction(transactionalId()).state();
  }

  private String transactionalId() {
    return "millrace-" + pipeline.name() + "-0";
  }

  /** While capture is paused inside a transaction, this is how long it has been silent. */
  private Duration transactionAge() {
    long beganMillis =
        pipeline.kafka().transaction(transactionalId()).transactionStartTimeMs().orElseThrow();
    return Duration.ofMillis(System.currentTimeMillis() - beganMillis);
  }
}
