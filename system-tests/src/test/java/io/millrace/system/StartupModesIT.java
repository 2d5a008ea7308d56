package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Where a capture job with no saved state begins. Every other class starts in the initial mode. */
class StartupModesIT {
  @Test
  void latestOffsetSkipsWhatIsAlreadyThere() {
    try (Pipeline pipeline = new Pipeline("latest")) {
      Source orders = pipeline.source("orders").insert("{_id: 1, v: 'old'}", "{_id: 2, v: 'old'}");
      pipeline.file().source("scan.startup.mode", "latest-offset");
      pipeline.capture();
      pipeline.awaitCaptured();

      orders.set(2, "{v: 'changed'}");
      orders.insert("{_id: 3, v: 'new'}");

      awaitEvents(pipeline, orders, "u 2 changed", "c 3 new");
    }
  }

  @Test
  @Tag("soak")
  void latestOffsetOnAFilledTableKeepsItsRows() {
    try (Pipeline pipeline = new Pipeline("filled")) {
      Source orders = pipeline.source("orders").fill(200, 0);
      Job first = pipeline.run();
      orders.awaitLoaded();
      first.stop();
      // Within one minute the two would take the same generation, and the second would then resync.
      String name = pipeline.name() + "-2";
      int generation =
          Integer.parseInt(
              orders.table().storage().rows("max(bitShiftRight(_version, 40))").get(0));
      Instant next = Instant.parse("2026-01-01T00:00:00Z").plus(Duration.ofMinutes(generation + 1));
      pipeline.awaitTrue("the next generation's minute", () -> Instant.now().isAfter(next));

      pipeline
          .file()
          .pipeline("name", name)
          .pipeline("state-dir", name)
          .source("scan.startup.mode", "latest-offset");
      Job second = pipeline.run();
      pipeline.awaitOutput(second, "Streaming the changes");
      orders.set(1, "{n: 1}");
      orders.delete(2);
      pipeline.awaitOutput(second, "Loaded so far");

      orders.awaitLoaded();
      assertThat(pipeline.start("replay", orders.table().routedName()).awaitExit(1).output())
          .contains("millrace resync");
      assertThat(
              orders
                  .table()
                  .storage()
                  .rows("countIf(bitShiftRight(_version, 40) = " + generation + ") > 190"))
          .containsExactly("1");
    }
  }

  @Test
  void timestampStreamsTheChangesSinceThen() {
    try (Pipeline pipeline = new Pipeline("timestamp")) {
      Source orders = pipeline.source("orders").insert("{_id: 1, v: 'early'}");
      long nextSecondMillis = (System.currentTimeMillis() / 1000 + 1) * 1000;
      // MongoDB reads a coarser clock than this one.
      pipeline.awaitTrue(
          "the next second", () -> System.currentTimeMillis() > nextSecondMillis + 100);
      orders.insert("{_id: 2, v: 'late'}");

      pipeline
          .file()
          .source("scan.startup.mode", "timestamp")
          .source("scan.startup.timestamp-millis", nextSecondMillis);
      pipeline.capture();

      awaitEvents(pipeline, orders, "c 2 late");
    }
  }

  private static void awaitEvents(Pipeline pipeline, Source source, String... expected) {
    pipeline.await(
        "the events of " + source.namespace(),
        () ->
            assertThat(source.topic().events())
                .extracting(event -> event.op() + " " + event.id() + " " + event.text("after.v"))
                .containsExactly(expected));
  }
}
