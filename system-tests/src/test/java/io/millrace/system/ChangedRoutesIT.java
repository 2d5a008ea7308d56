package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.PipelineFile;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Table;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Tables that hold rows from another file than today's. */
@Tag("soak")
class ChangedRoutesIT {
  private static final String OWN =
      "(_id String, v UInt64, gone UInt8) ENGINE = ReplacingMergeTree(v, gone) ORDER BY _id";

  @AutoClose private final Pipeline pipeline = new Pipeline("rerouted");
  private final Source orders = pipeline.source("orders");
  private final Source logs = pipeline.source("logs");
  private final Source mirrored = pipeline.source("mirrored");
  private final Table spare = pipeline.table("spare");
  private final Table own = pipeline.table("own");
  private PipelineFile keepingNothing;
  private Job load;

  @BeforeAll
  void start() {
    orders.insert("{_id: 1, n: 0}", "{_id: 2, n: 0}");
    logs.insert("{_id: 1}");
    mirrored.insert("{_id: 1}", "{_id: 2}");
    own.create(OWN);
    pipeline.file().route(orders).route(mirrored.namespace(), own);
    keepingNothing = pipeline.file().copy().route(orders.namespace(), spare);
    pipeline.file().route(logs, "deletes: ignore");
    pipeline.capture();
    load = pipeline.start(keepingNothing, "load");
    spare.awaitIds("1", "2");
    logs.awaitLoaded();
    load.stop();
    load = pipeline.load();
    // Shows that load has opened the table under the route that keeps deletes.
    logs.set(1, "{n: 1}");
    logs.awaitLoaded();
  }

  @Test
  void tableThatIsRoutedToAgainLosesTheRowsDeletedMeanwhile() {
    orders.delete(2);
    orders.awaitLoaded();
    pipeline.awaitStatus(
        "load to have checkpointed",
        status -> assertThat(status.of(orders).path("load_lag_ms").asLong(1)).isZero());
    orders.topic().compactAwayTombstones();
    // Tombstones are kept long again, so that only the route can be why load sweeps.
    pipeline.kafka().configure(orders.topic().name(), Map.of("delete.retention.ms", "604800000"));
    load.stop();
    assertThat(spare.rows("_id")).containsExactlyInAnyOrder("1", "2");

    load = pipeline.start(pipeline.file().route(orders.namespace(), spare), "load");

    spare.awaitIds("1");
  }

  @Test
  void tableThatHasKeptDeletesIsNotRebuiltUnderAFileThatForgetsIt() {
    logs.delete(1);
    logs.topic().awaitKeysOf(logs);

    Job replay = pipeline.start(keepingNothing, "replay", logs.table().routedName()).awaitExit(1);

    assertThat(replay.output()).contains("Put `deletes: ignore` back");
    assertThat(logs.table().rows("_id")).containsExactly("1");
  }

  @Test
  void usersTableThatIsMadeAgainIsFilledAgain() {
    own.with("FINAL").awaitIds("1", "2");
    mirrored.delete(2);
    own.with("FINAL").awaitIds("1");

    own.drop();
    own.create(OWN);

    own.with("FINAL").awaitIds("1");
  }

  /** As a second pipeline leaves it, whose topic was made at a later time. */
  @Test
  void tableThatANewerTopicHasFedIsReportedUntilAReplay() {
    Source shared = pipeline.source("shared").insert("{_id: 1, n: 0}");
    shared.awaitLoaded();
    Table rows = shared.table().storage();
    String guard =
        rows.columns().stream()
            .filter(name -> name.startsWith("_millrace_") && !name.equals("_millrace_id"))
            .findFirst()
            .orElseThrow();
    String stamp =
        pipeline
            .clickHouse()
            .value(
                "SELECT comment FROM system.columns WHERE database = '%s' AND table = 'shared__rows' AND name = '%s'"
                    .formatted(pipeline.name(), guard));
    rows.alter("UPDATE n = -1 WHERE 1");
    rows.alter(
        "COMMENT COLUMN %s '%s'"
            .formatted(
                guard,
                stamp
                    .replaceFirst("(\\.shared\":)\\d+", "$19000000")
                    .replace("\"topic\":\"", "\"topic\":\"other")));
    pipeline.awaitStatus(
        "load to say so",
        status -> assertThat(status.problem("load")).contains("newer topic", "millrace replay"));

    pipeline.start("replay", shared.table().routedName()).awaitExit(0);

    shared.set(1, "{n: 7}");
    shared.table().awaitRows("_id, n", "1|7");
  }
}
