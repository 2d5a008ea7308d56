package io.millrace.system;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Event;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Table;
import org.apache.kafka.common.IsolationLevel;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A deleted document leaves Kafka and its table's storage in time, and nothing brings it back. */
class ErasureIT {
  private static final String SECRET = "ann@example.com";

  @AutoClose private final Pipeline pipeline = new Pipeline("erasure");
  private final Source people = pipeline.source("people").withImages();
  private final Source queue = pipeline.source("queue");
  private final Table history = pipeline.table("history");
  private Job job;

  @BeforeAll
  void start() {
    people.insert(
        "{_id: 1, email: '" + SECRET + "', day: 1}", "{_id: 2, email: 'bo@example.com', day: 2}");
    pipeline
        .file()
        .kafka("topic.properties", "{max.compaction.lag.ms: 4000, min.compaction.lag.ms: 2000}")
        .route(people, "order-by: [email]", "partition-by: day")
        .route(people.namespace(), history, "mode: history");
    job = pipeline.run();
    pipeline.awaitCaptured();
    people.awaitLoaded();
  }

  @Test
  void valuesLeaveAnIdleTopicAndTheStorageAndNoReplayBringsThemBack() {
    people.set(1, "{day: 3}");
    people.delete(1);
    people.table().awaitIds("2");
    history.whereId(1).awaitRows("_op", "r", "u", "d");

    pipeline.await(
        "Kafka to forget",
        () ->
            assertThat(
                    pipeline.kafka().read(people.topic().name(), IsolationLevel.READ_UNCOMMITTED))
                .noneMatch(
                    record ->
                        record.value() != null
                            && new String(record.value(), UTF_8).contains(SECRET)));
    people.table().storage().awaitRows("_id, email, _deleted", "1|NULL|1", "2|bo@example.com|0");
    assertThat(people.topic().events()).extracting(Event::id).containsExactlyInAnyOrder("1", "2");

    // As the runbook says.
    history.storage().alter("DELETE WHERE _source = '" + people.namespace() + "' AND _id = '1'");
    pipeline.start("replay", history.routedName()).awaitExit(0);
    pipeline.start("replay", people.table().routedName()).awaitExit(0);
    assertThat(history.rows("_id")).containsExactly("2");
    assertThat(people.table().rows("_id")).containsExactly("2");
  }

  @Test
  void markersGoAndAreNotMissedAfterARestart() {
    int ids = Project.size(5_000, 200_000);
    // The first checkpoint's row is a receipt for a minute, and here markers go within seconds.
    queue.insert("{_id: 0}");
    pipeline.await(
        "a checkpoint",
        () ->
            assertThat(
                    pipeline
                        .kafka()
                        .committed("millrace-" + pipeline.name() + "-load", queue.topic().name()))
                .isPositive());
    queue.insert(1, ids, id -> "{_id: " + id + "}").table().awaitCount(ids);
    pipeline.clickHouse().execute("SYSTEM STOP MERGES " + queue.table().storage().sql());
    queue.delete("{_id: {$gt: 0}}");
    // While the rows that they hide are in other parts, the markers have to stay.
    pipeline.awaitStatus(
        "a purge to fail",
        status ->
            assertThat(status.of(queue).path("warnings").toString())
                .contains("its purge has failed"));
    queue.table().awaitIds("0");
    pipeline.clickHouse().execute("SYSTEM START MERGES " + queue.table().storage().sql());
    // The last marker is how load knows that the table has lost nothing.
    queue.table().storage().awaitRows("_deleted", "0", "1");

    job.stop();
    job = pipeline.run();
    queue.insert("{_id: -1}").awaitLoaded();
    assertThat(job.output()).doesNotContain(queue.table().routedName() + " may have lost rows");
  }
}
