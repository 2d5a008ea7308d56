package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Background;
import io.millrace.system.harness.ClickHouse;
import io.millrace.system.harness.Folders;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Proxy;
import io.millrace.system.harness.SharedServers;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Table;
import io.millrace.system.servers.StandaloneClickHouse;
import java.nio.file.Path;
import java.time.ZoneId;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** ClickHouse loses rows that it has acknowledged, or another server takes its address. */
class RestoredClickHouseIT {
  /**
   * Started first. The tests' build has no server id, so a later start would pass for a restart.
   */
  private final ClickHouse other = SharedServers.get().clickHouse();

  @AutoClose
  private final StandaloneClickHouse server =
      StandaloneClickHouse.start(Project.newFolder("clickhouse"), ZoneId.of("UTC"));

  private final Pipeline pipeline = new Pipeline("houseback", new ClickHouse(server.url()));
  @AutoClose private final Proxy address = pipeline.proxyClickHouse();
  private final Source logs = pipeline.source("logs");
  private Job load;

  @BeforeAll
  void start() {
    logs.table().create("(_id String) ENGINE = MergeTree ORDER BY _id");
    pipeline.file().route(logs, "deletes: ignore");
    pipeline.capture();
    load = pipeline.load();
    pipeline.awaitCaptured();
  }

  @AfterAll
  void closeWhileTheServerIsUp() {
    pipeline.close();
  }

  @Test
  void runningLoadLoadsAgainThoughTheLastDocumentKeepsChanging() {
    Source orders = changedSinceABackup("running");

    try (Background hot = new Background(n -> orders.set(0, "{n: " + n + "}"))) {
      orders.table().with("WHERE _id = '0' AND n > 5").awaitCount(1);
      server.node().restore();
      int atRestore = hot.steps();
      orders.table().with("WHERE _id = '0' AND n > " + atRestore).awaitCount(1);
    }

    orders.awaitLoaded();
  }

  @Test
  void stoppedLoadLoadsAgainAndSweepsWhatExpiredTombstonesDeleted() {
    Source orders = changedSinceABackup("stopped");
    load.stop();
    orders.topic().compactAwayTombstones();
    // Tombstones are kept long again, so that only the restore can be why load sweeps.
    pipeline.kafka().configure(orders.topic().name(), Map.of("delete.retention.ms", "604800000"));

    server.node().restore();
    load = pipeline.load();

    orders.awaitLoaded();
  }

  @Test
  @Tag("soak")
  void insertThatAPowerFailureTakesFromBetweenOthersIsLoadedAgain() {
    Source orders = pipeline.source("torn").insert("{_id: 1}");
    orders.awaitLoaded();
    pipeline.clickHouse().execute("SYSTEM STOP MERGES " + orders.table().storage().sql());
    orders.insert("{_id: 2}").awaitLoaded();
    orders.insert("{_id: 3}").awaitLoaded();
    String part = orders.table().storage().whereId(2).rows("_part").get(0);
    Path folder = Path.of(orders.table().storage().property("data_paths[1]"), part);
    load.stop();
    // No machine comes back from a power failure within seconds of its last start.
    pipeline.awaitTrue(
        "the server to have run",
        () -> pipeline.clickHouse().value("SELECT uptime() > 3").equals("1"));

    server.node().kill();
    Folders.delete(folder);
    server.node().restart();
    orders.table().awaitIds("1", "3");
    load = pipeline.load();

    orders.awaitLoaded();
  }

  @Test
  @Tag("soak")
  void tableThatIsPutBackWithNoRestartIsLoadedAgain() {
    Source orders = pipeline.source("truncated");
    Runnable putBack = changedSinceACopy(orders);
    load.stop();

    putBack.run();
    load = pipeline.load();

    orders.awaitLoaded();
  }

  /** Nothing tells load of it, so this waits for the next look that it takes by itself. */
  @Test
  @Tag("soak")
  void tableThatIsPutBackUnderARunningLoadIsLoadedAgain() {
    Source orders = pipeline.source("underfoot");

    changedSinceACopy(orders).run();

    assertThat(orders.table().count()).isEqualTo(100);
    orders.awaitLoaded();
  }

  /** Returns what puts the copy's parts in the place of the table's. */
  private Runnable changedSinceACopy(Source orders) {
    orders.fill(100, 0).awaitLoaded();
    Table rows = orders.table().storage();
    Table backup = pipeline.table(orders.name() + "_backup").create("AS " + rows.sql());
    backup.alter("ATTACH PARTITION tuple() FROM " + rows.sql());
    change(orders);
    return () -> rows.alter("REPLACE PARTITION tuple() FROM " + backup.sql());
  }

  @Test
  @Tag("soak")
  void tableThatCannotTakeRowsTwiceIsReportedAndLeftAlone() {
    logs.insert("{_id: 1}");
    logs.table().awaitIds("1");
    server.node().backUp();
    logs.insert("{_id: 2}");
    logs.table().awaitIds("1", "2");
    load.stop();

    server.node().restore();
    load = pipeline.load();

    pipeline.awaitStatus(
        "the loss to be named",
        status ->
            assertThat(status.of(logs).path("errors").toString())
                .contains("lacked some of its last rows", "millrace replay"));
    assertThat(logs.table().rows("_id")).containsExactly("1");
  }

  @Test
  void anotherServerAtTheSameAddressIsNoticedAndEachEndsRight() {
    Source orders = pipeline.source("moved").fill(100, 0);
    orders.awaitLoaded();

    try {
      address.redirect(other.url());
      write(orders);
      pipeline.await(
          "the other server to be filled",
          () ->
              assertThat(other.value("SELECT count(), sum(n) FROM " + orders.table().sql()))
                  .isEqualTo("95|85"));
    } finally {
      address.redirect(server.url());
    }

    orders.awaitLoaded();
    assertThat(load.output()).contains("Another ClickHouse server answers");
    other.execute("DROP DATABASE " + pipeline.name());
  }

  private Source changedSinceABackup(String name) {
    Source orders = pipeline.source(name).fill(100, 0);
    orders.awaitLoaded();
    server.node().backUp();
    change(orders);
    return orders;
  }

  private static void change(Source orders) {
    write(orders);
    orders.awaitLoaded();
  }

  private static void write(Source orders) {
    orders.delete("{_id: {$gte: 95}}");
    orders.update("{_id: {$gte: 10}}", "{$set: {n: 1}}");
  }
}
