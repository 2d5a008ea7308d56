package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Proxy;
import io.millrace.system.harness.Source;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The file is edited between restarts, while the first snapshot is still under way. */
@Tag("soak")
class EditedSnapshotIT {
  private static final int DOCUMENTS = 8000;

  @Test
  void collectionTakenOutAndPutBackArrivesWhole() {
    try (Pipeline pipeline = new Pipeline("edited");
        Proxy mongo = pipeline.proxyMongo()) {
      Source first = pipeline.source("first").fill(DOCUMENTS, 300);
      Source last = pipeline.source("last").fill(DOCUMENTS, 300);
      pipeline.file().source("batch.size", 500);

      killInTheScanOf(first, "first,last", pipeline, mongo);
      killInTheScanOf(last, "last", pipeline, mongo);
      mongo.heal();
      pipeline.file().source("collection", "first,last");
      Job capture = pipeline.capture();

      first.topic().awaitKeysOf(first);
      last.topic().awaitKeysOf(last);
      assertThat(capture.output()).contains("Resuming", "resync of " + first.namespace());
    }
  }

  private static void killInTheScanOf(
      Source source, String selection, Pipeline pipeline, Proxy mongo) {
    mongo.holdLargeRepliesAfter(1 << 20);
    pipeline.file().source("collection", selection);
    Job capture = pipeline.capture();
    pipeline.awaitTrue("the scan to be held", mongo::isHolding);
    pipeline.await("its first rows", () -> assertThat(source.topic().events()).isNotEmpty());
    pipeline.awaitOutput(capture, "Captured so far");
    capture.kill();
    assertThat(source.topic().events().size()).isLessThan(DOCUMENTS);
  }
}
