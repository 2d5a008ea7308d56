package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Folders;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Kafka;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Source;
import io.millrace.system.servers.StandaloneKafka;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Kafka is put back to a backup, so that its offsets are used a second time. */
class RestoredKafkaIT {
  @AutoClose
  private final StandaloneKafka broker =
      StandaloneKafka.start(Project.newFolder("kafka"), Map.of());

  private final Kafka kafka = new Kafka(broker.bootstrapServers());
  private final Pipeline pipeline = new Pipeline("kafkaback", kafka);
  private Job run;

  @BeforeAll
  void start() {
    run = pipeline.run();
    pipeline.awaitCaptured();
  }

  @AfterAll
  void closeWhileTheServerIsUp() {
    pipeline.close();
    kafka.close();
  }

  @Test
  void runningJobsHeal() {
    Source orders = changedSinceABackup("running");

    broker.node().restore();

    changeAgainAndAwait(orders);
  }

  /** Each start raises the leader epochs, and a client refuses any below those that it has seen. */
  @Test
  @Tag("soak")
  void runningJobsHealThoughTheBackupIsFromSeveralRestartsAgo() {
    Source idle = loaded("idle");
    Source orders = changedSinceABackup("older");
    for (int restart = 0; restart < 2; restart++) {
      broker.node().restart();
      orders.update("{}", "{$inc: {n: 1}}");
      orders.awaitLoaded();
    }

    broker.node().restore();

    changeAgainAndAwait(orders);
    idle.set(1, "{n: 1}");
    idle.awaitLoaded();
  }

  @Test
  @Tag("soak")
  void stoppedJobsHeal() {
    Source orders = changedSinceABackup("stopped");
    run.stop();

    broker.node().restore();
    run = pipeline.run();

    changeAgainAndAwait(orders);
  }

  @Test
  @Tag("soak")
  void jobsThatHaveLostTheirStateTooHeal() {
    Source orders = changedSinceABackup("stateless");
    run.stop();

    broker.node().restore();
    pipeline.file().pipeline("state-dir", "empty");
    run = pipeline.run();

    changeAgainAndAwait(orders);
  }

  /** No checkpoint then tells of the rows that the table has had from the lost records. */
  @Test
  @Tag("soak")
  void runningJobsHealThoughNoCheckpointHasWhatWasLost() {
    Source orders = loaded("unsaved");
    restartWithRareCheckpoints();
    broker.node().backUp();
    leaveHighMarkers(orders);

    broker.node().restore();

    pipeline.awaitCaptured();
    orders.insert(100, 200, id -> "{_id: " + id + ", n: -1}").awaitLoaded();
    run.stop();
    run = pipeline.run();
    changeAgainAndAwait(orders);
  }

  @Test
  @Tag("soak")
  void killedJobsHealThoughNoCheckpointHasWhatWasLost() {
    Source orders = loaded("killed");
    broker.node().backUp();
    String control = pipeline.name() + ".control";
    long length = kafka.length(control);
    pipeline.awaitTrue("heartbeats", () -> kafka.length(control) > length + 100);
    restartWithRareCheckpoints();
    leaveHighMarkers(orders);
    run.kill();

    broker.node().restore();

    run = pipeline.run();
    pipeline.awaitCaptured();
    orders.insert(100, 200, id -> "{_id: " + id + ", n: -1}").awaitLoaded();
    changeAgainAndAwait(orders);
  }

  /** As when one machine has both Kafka and capture, and its whole disk is put back. */
  @Test
  @Tag("soak")
  void loadNoticesWhatCaptureCannot() {
    Source orders = loaded("unnoticed");
    run.stop();
    Path state = pipeline.stateFolder().resolve("capture");
    Folders.copy(state, pipeline.folder().resolve("capture-backup"));
    broker.node().backUp();
    run = pipeline.run();
    change(orders);
    run.stop();

    broker.node().restore();
    Folders.copy(pipeline.folder().resolve("capture-backup"), state);
    // The topic is then longer than load has left it.
    IntStream.range(0, 3).forEach(n -> orders.update("{}", "{$inc: {n: 1}}"));
    Job capture = pipeline.capture();
    pipeline.awaitCaptured();
    capture.stop();
    run = pipeline.run();

    changeAgainAndAwait(orders);
  }

  /** A power failure can take one partition's last records, and leave capture's position. */
  @Test
  @Tag("soak")
  void recordsThatOneTopicLosesBeforeLoadHasThemAreWrittenAgain() {
    Source orders = loaded("torn");
    run.stop();
    Path partition = broker.node().data().resolve(orders.topic().name() + "-0");
    Folders.copy(partition, pipeline.folder().resolve("partition-backup"));
    Job capture = pipeline.capture();
    orders.update("{}", "{$inc: {n: 1}}");
    orders.delete(7);
    pipeline.awaitCaptured();
    capture.stop();

    broker.node().kill();
    Folders.copy(pipeline.folder().resolve("partition-backup"), partition);
    broker.node().restart();
    run = pipeline.run();

    orders.awaitLoaded();
    orders.topic().awaitKeysOf(orders);
  }

  private void restartWithRareCheckpoints() {
    run.stop();
    run = pipeline.start(pipeline.file().copy().pipeline("checkpoint.interval", "60s"), "run");
    pipeline.awaitCaptured();
  }

  /**
   * Read again, these changes take fewer offsets, since a look-up no longer finds the documents.
   */
  private static void leaveHighMarkers(Source orders) {
    orders.insert(100, 200, id -> "{_id: " + id + ", n: 0}");
    IntStream.range(0, 10).forEach(n -> orders.update("{_id: {$gte: 100}}", "{$inc: {n: 1}}"));
    orders.awaitLoaded();
    orders.delete("{_id: {$gte: 100}}");
    orders.awaitLoaded();
  }

  private Source loaded(String name) {
    Source orders = pipeline.source(name).fill(100, 0);
    orders.awaitLoaded();
    return orders;
  }

  private Source changedSinceABackup(String name) {
    Source orders = loaded(name);
    broker.node().backUp();
    change(orders);
    return orders;
  }

  /** Leaves rows with high versions, of changes that a look-up will not find again. */
  private static void change(Source orders) {
    for (int round = 0; round < 3; round++) {
      orders.insert(100, 200, id -> "{_id: " + id + "}").awaitLoaded();
      orders.update("{_id: {$gte: 100}}", "{$set: {n: 1}}");
      orders.awaitLoaded();
      orders.delete("{_id: {$gte: 100}}");
    }
    orders.update("{}", "{$inc: {n: 1}}");
    orders.awaitLoaded();
  }

  private void changeAgainAndAwait(Source orders) {
    orders.update("{_id: {$lt: 10}}", "{$set: {n: -1}}");
    orders.delete("{_id: {$gte: 95}}");
    orders.awaitLoaded();
    orders.topic().awaitKeysOf(orders);
    pipeline.awaitStatus(
        "the resyncs to end",
        status -> assertThat(status.json().findValuesAsText("phase")).containsOnly("streaming"));
    orders.set(20, "{n: -2}");
    orders.awaitLoaded();
    assertThat(pipeline.deadLetters()).isZero();
  }
}
