package io.millrace.system;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
import java.time.Duration;
import java.util.stream.IntStream;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonString;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Changes that would be larger than the heap if they were all held at once. */
class SmallHeapIT {
  private static final int HEAP_MEBIBYTES = 256;
  private static final int DOCUMENT_BYTES = 10 << 20;
  private static final int DOCUMENTS = 30;

  @AutoClose private Pipeline pipeline;

  private Job run;

  @BeforeAll
  void start() {
    pipeline = new Pipeline("smallheap");
    pipeline.limitHeap(HEAP_MEBIBYTES);
    run = pipeline.run();
    pipeline.awaitCaptured();
  }

  /** A burst may end the job, and would end it again if it resumed. */
  @BeforeEach
  void replaceAPipelineThatHasEnded() {
    if (!run.isAlive()) {
      pipeline.close();
      start();
    }
  }

  @Test
  @Tag("soak")
  void manyEmptyItemsOfAWideTupleAreLoadedAndVerified() {
    String wide =
        IntStream.range(0, 500)
            .mapToObj(
                i ->
                    "f"
                        + (char) ('g' + i / 400)
                        + (char) ('g' + i / 20 % 20)
                        + (char) ('g' + i % 20)
                        + ": true")
            .collect(joining(", "));
    Source sparse = pipeline.source("sparse").insert("{_id: 1, v: [{" + wide + "}]}");
    sparse.table().awaitIds("1");
    sparse.insert("{_id: 2, v: [" + "{}, ".repeat(19_999) + "{}]}");
    sparse.table().awaitIds("1", "2");
    pipeline.start("verify", sparse.namespace()).awaitExit(0);
  }

  @Test
  @Tag("soak")
  void manyUpdatesOfOneLargeDocumentThatHasNoImagesArrive() {
    Source counter = pipeline.source("counter").fill(1, 500 << 10);
    counter.table().awaitIds("0");
    run.pause();
    for (int n = 1; n <= 800; n++) {
      counter.set(0, "{n: " + n + "}");
    }
    run.resume();
    counter.insert("{_id: 1, n: 0}");
    counter.table().awaitRows("_id, n", "0|800", "1|0");
  }

  @Test
  @Tag("soak")
  void heldTableFallsBehindByMoreThanTheHeapAndCatchesUp() {
    Source held = pipeline.source("held").insert("{_id: -1}");
    held.awaitLoaded();
    held.table().storage().alter("ADD CONSTRAINT never CHECK _deleted = 2");

    held.fill(3000, 100 << 10);
    pipeline.source("beside").insert("{_id: 1}").awaitLoaded();
    pipeline.awaitCaptured();
    pipeline.source(Pipeline.PULSE).awaitLoaded();
    held.table().awaitIds("-1");
    held.table().storage().alter("DROP CONSTRAINT never");

    held.table().awaitCount(3001);
    assertThat(run.isAlive()).isTrue();
  }

  @Test
  void burstOfLargeDocumentsArrivesOrEndsTheJobVisibly() {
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
