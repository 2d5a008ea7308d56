package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
import java.time.Duration;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonString;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A burst of documents that together are larger than the heap. */
class SmallHeapIT {
  private static final int HEAP_MEBIBYTES = 256;
  private static final int DOCUMENT_BYTES = 10 << 20;
  private static final int DOCUMENTS = 30;

  @AutoClose private final Pipeline pipeline = new Pipeline("smallheap");

  @Test
  void burstOfLargeDocumentsArrivesOrEndsTheJobVisibly() {
    pipeline.limitHeap(HEAP_MEBIBYTES);
    Job run = pipeline.run();
    pipeline.awaitCaptured();
    Source burst = pipeline.source("burst");
    BsonString blob = new BsonString("x".repeat(DOCUMENT_BYTES));

    run.pause();
    for (int id = 0; id < DOCUMENTS; id++) {
      burst.driver().insertOne(new BsonDocument("_id", new BsonInt32(id)).append("blob", blob));
    }
    run.expectEnd().resume();

    pipeline.awaitTrue(
        "every row, or the job's end",
        () -> !run.isAlive() || (burst.table().exists() && burst.table().count() == DOCUMENTS));
    if (run.isAlive()) {
      burst.table().awaitRows("count(), min(length(blob))", DOCUMENTS + "|" + DOCUMENT_BYTES);
    } else {
      assertThat(run.awaitExit(Duration.ZERO)).isNotZero();
      assertThat(run.output()).containsPattern("(?i)memory|heap");
    }
  }
}
