package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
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
