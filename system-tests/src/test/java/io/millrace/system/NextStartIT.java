package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
import org.junit.jupiter.api.Test;

/** Nothing that happens to one collection, or to MongoDB with time, makes the next start fail. */
class NextStartIT {
  @Test
  void collectionsThatLackImagesOrATopicStopNoOthers() {
    try (Pipeline pipeline = new Pipeline("next-start")) {
      Source orders = pipeline.source("orders").withImages().insert("{_id: 1}");
      pipeline.file().source("scan.full-changelog", true);
      Job first = pipeline.run();
      pipeline.awaitCaptured();
      Source plain = pipeline.source("plain").insert("{_id: 1, n: 1}");
      plain.awaitLoaded();
      first.stop();

      // The one broker cannot give a new topic two replicas.
      Job second = pipeline.start(pipeline.file().copy().kafka("replication.factor", 2), "run");
      Source late = pipeline.source("late").withImages().insert("{_id: 1}");
      plain.set(1, "{n: 2}");
      plain.awaitLoaded();
      late.insert("{_id: 2}");
      orders.insert("{_id: 2}").awaitLoaded();
      pipeline.awaitStatus(
          "both causes",
          status -> {
            assertThat(status.problem("capture"))
                .contains(late.namespace(), "kafka.replication.factor");
            assertThat(status.errors(plain))
                .anyMatch(error -> error.contains("without the images"));
          });
      assertThat(second.output())
          .contains(
              plain.namespace() + " has pre- and post-images off", "fewer than the 2 replicas");
      second.stop();

      pipeline.run();
      late.awaitLoaded();
    }
  }

  @Test
  void historyDemandsImagesOfItsOwnCollectionAlone() {
    try (Pipeline pipeline = new Pipeline("images")) {
      Source ledger = pipeline.source("ledger").insert("{_id: 1}");
      Source other = pipeline.source("other").insert("{_id: 1}");
      pipeline.file().route(ledger, "mode: history");

      assertThat(pipeline.start("check").awaitExit(1).output())
          .contains(
              ledger.namespace() + " has pre- and post-images off, and mode: history demands them")
          .doesNotContain(other.namespace() + " has pre-");
    }
  }
}
