package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.MongoException;
import com.mongodb.WriteConcern;
import io.millrace.system.harness.Background;
import io.millrace.system.harness.Churn;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Mongo;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Source;
import io.millrace.system.servers.MongoDeployment;
import io.millrace.system.servers.MongoOptions;
import io.millrace.system.servers.Node;
import java.time.Duration;
import org.bson.BsonDocument;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A replica set of three that steps down and then loses its primary. */
class FailoverIT {
  private static final int DOCUMENTS = 30_000;
  private static final int STREAMED_DOCUMENTS = 1_000;

  @AutoClose
  private final MongoDeployment replicaSet =
      MongoDeployment.replicaSet(Project.newFolder("mongodb"), 3, MongoOptions.defaults());

  private final Mongo mongo = Mongo.connect(replicaSet.uri());
  private final Pipeline pipeline = new Pipeline("failover", mongo);
  private final Source stock = pipeline.source("stock");
  private final Churn churn = new Churn(stock, STREAMED_DOCUMENTS);

  @BeforeAll
  void start() {
    stock.fill(STREAMED_DOCUMENTS, 100);
    pipeline.run();
  }

  @BeforeEach
  void awaitAllThreeMembersAndTheStream() {
    pipeline.await(
        "all three members",
        () ->
            assertThat(mongo.admin("{replSetGetStatus: 1}").getArray("members"))
                .extracting(member -> member.asDocument().getString("stateStr").getValue())
                .containsExactlyInAnyOrder("PRIMARY", "SECONDARY", "SECONDARY"));
    pipeline.awaitCaptured();
  }

  @AfterAll
  void closeWhileTheServersAreUp() {
    pipeline.close();
    mongo.close();
  }

  @Test
  @Tag("soak")
  void snapshotSurvivesAStepDownAndALostPrimary() {
    try (Pipeline fresh = new Pipeline("failoverscan", mongo)) {
      Source scanned = fresh.source("stock").fill(DOCUMENTS, 100);
      Churn writes = new Churn(scanned, DOCUMENTS);
      // Tiny batches make the scan slow enough to catch in the act, twice.
      fresh.file().source("batch.size", 5).source("scan.incremental.snapshot.chunk.size.mb", 1);
      Job run = fresh.run();

      pauseInSnapshot(fresh, run, scanned, 0);
      stepDown();
      writes.round();
      long progress = fresh.kafka().length(scanned.topic().name());
      run.resume();
      pauseInSnapshot(fresh, run, scanned, progress + 500);
      Node lost = killPrimary();
      writes.round();
      run.resume();

      scanned.awaitLoaded();
      lost.restart();
    }
  }

  @Test
  @Tag("soak")
  void writesThatNoMajorityHasShowAsStuck() {
    onSecondaries("{fsync: 1, lock: true}");
    try {
      stock.driver().withWriteConcern(WriteConcern.W1).insertOne(BsonDocument.parse("{_id: -1}"));
      // Spares the machine from running status for as long as nothing is due.
      pipeline.awaitElapsed("the write to be overdue", Duration.ofSeconds(22));

      pipeline.awaitStatus(
          "capture to be stuck",
          status -> {
            assertThat(status.problem("capture")).contains("majority");
            assertThat(status.of(stock).path("capture_lag_ms").asLong()).isGreaterThan(20_000);
          });
    } finally {
      onSecondaries("{fsyncUnlock: 1}");
    }

    stock.table().whereId(-1).awaitCount(1);
    pipeline.awaitStatus("health", status -> assertThat(status.healthy()).isTrue());
  }

  private void onSecondaries(String command) {
    String primary = replicaSet.primary().address();
    for (Node member : replicaSet.members()) {
      if (!member.address().equals(primary)) {
        try (Mongo one =
            Mongo.connect("mongodb://" + member.address() + "/?directConnection=true")) {
          one.admin(command);
        }
      }
    }
  }

  @Test
  void streamSurvivesAStepDownAndALostPrimary() {
    Node lost;

    try (Background writer = new Background(unused -> churnOrFail())) {
      awaitRounds(writer);
      stepDown();
      awaitRounds(writer);
      lost = killPrimary();
      awaitRounds(writer);
    }

    stock.awaitLoaded();
    stock.topic().awaitKeysOf(stock);
    lost.restart();
  }

  private void churnOrFail() {
    try {
      churn.round();
    } catch (MongoException ignored) {
      // The write's outcome is unknown. The table is judged by what MongoDB ends up holding.
    }
  }

  private void awaitRounds(Background writer) {
    int before = writer.steps();
    pipeline.awaitTrue("more writes", () -> writer.steps() > before + 5);
  }

  private static void pauseInSnapshot(
      Pipeline pipeline, Job run, Source scanned, long afterRecords) {
    String topic = scanned.topic().name();
    pipeline.awaitClosely(
        "the snapshot to advance",
        () -> assertThat(pipeline.kafka().length(topic)).isGreaterThan(afterRecords));
    run.pause();
    assertThat(pipeline.kafka().length(topic))
        .as("records when the fault comes")
        .isLessThan(DOCUMENTS * 3 / 4);
  }

  private void stepDown() {
    String before = replicaSet.primary().address();
    assertThat(replicaSet.stepDown().address()).isNotEqualTo(before);
  }

  private Node killPrimary() {
    Node primary = replicaSet.primary();
    primary.kill();
    assertThat(replicaSet.primary().address()).isNotEqualTo(primary.address());
    return primary;
  }
}
