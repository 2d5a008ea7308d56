package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Event;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Changes that compaction thins out while load is stopped. All share one stop. */
class StoppedLoadIT {
  @AutoClose private final Pipeline pipeline = new Pipeline("stoppedload");
  private final Source forgotten = pipeline.source("forgotten").withImages();
  private final Source orders = pipeline.source("orders");
  private final Source logs = pipeline.source("logs").withImages();
  private final Source evolving = pipeline.source("evolving").withImages();

  @BeforeAll
  void compactDuringOneStop() {
    forgotten.insert("{_id: 1}", "{_id: 2}", "{_id: 3}");
    logs.insert("{_id: 1}", "{_id: 2}");
    orders
        .withImages()
        .insert("{_id: 1, status: 'new'}", "{_id: 2, status: 'new'}", "{_id: 3, status: 'new'}");
    evolving.insert("{_id: 1, price: 10}");
    pipeline
        .file()
        .source("scan.full-changelog", true)
        .route(orders, "order-by: [status]")
        .route(orders.namespace(), pipeline.table("changes"), "mode: history")
        .route(logs, "deletes: ignore");
    pipeline.capture();
    Job load = pipeline.load();
    Stream.of(forgotten, logs, orders, evolving).forEach(Source::awaitLoaded);

    load.stop();
    forgotten.delete(2);
    logs.delete(1);
    logs.insert("{_id: 3}");
    orders.set(1, "{status: 'paid'}");
    orders.set(1, "{status: 'shipped'}");
    orders.set(2, "{status: 'paid'}");
    orders.delete(2);
    evolving.insert("{_id: 2, price: 20}");
    pipeline.awaitCaptured();
    evolving.insert("{_id: 3, price: 0.5, tags: ['sale']}");
    pipeline.awaitCaptured();
    forgotten.topic().compactAwayTombstones();
    logs.topic().compactAwayTombstones();
    orders.topic().compact();

    pipeline.load();
  }

  @Test
  void deleteWhoseTombstoneExpiredStillLeavesTheTable() {
    assertThat(forgotten.topic().events()).extracting(Event::id).containsExactly("1", "3");

    forgotten.table().awaitIds("1", "3");
  }

  @Test
  void rowWhoseSortKeyChangedTwiceIsOneRow() {
    orders.topic().awaitHistory("1", event -> event.text("before.status"), "paid");

    orders.table().awaitRows("_id, status", "1|shipped", "3|new");
  }

  @Test
  void changesLostToCompactionAreReportedAsAGapInHistory() {
    pipeline.table("changes").whereId(1).awaitRows("_op, status", "r|new", "u|shipped");
    pipeline.awaitStatus(
        "the gap",
        status -> {
          assertThat(status.of(orders).path("errors").toString()).contains("history may lack");
          assertThat(status.of(forgotten).path("errors")).isEmpty();
        });
  }

  @Test
  void recordsOfAnOlderSchemaLoadWithTheNewest() {
    evolving.table().awaitRows("_id, price, tags", "1|10|[]", "2|20|[]", "3|0.5|['sale']");
  }

  @Test
  void neitherSweepNorReplayRemovesFromATableThatKeepsDeletes() {
    // Shows that load has swept.
    forgotten.table().awaitIds("1", "3");
    logs.table().awaitIds("1", "2", "3");
    assertThat(logs.topic().events()).extracting(Event::id).containsExactly("2", "3");

    pipeline.start("replay", logs.table().routedName()).awaitExit(0);

    assertThat(logs.table().rows("_id")).containsExactlyInAnyOrder("1", "2", "3");
  }
}
