package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Churn;
import io.millrace.system.harness.Event;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Proxy;
import io.millrace.system.harness.Source;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A snapshot of many chunks by eight subtasks, with writes all through it. */
@Tag("soak")
class ParallelSnapshotIT {
  private static final int DOCUMENTS = 12_000;
  private static final int PADDING_BYTES = 500;
  private static final int STEPS = 16;

  /** Each subtask may pass 64 KiB more. All steps together are less than the 40 MB to read. */
  private static final int STEP_BYTES = 3 << 19;

  private static final int DELETES_PER_STEP = 200;
  private static final List<String> RIVAL_VALUES =
      List.of("1", "5000000000", "2.5", "'text'", "true", "{$date: 0}", "{a: 1}", "[1]");

  @AutoClose private final Pipeline pipeline = new Pipeline("parallel");
  @AutoClose private final Proxy mongo = pipeline.proxyMongo();
  private final Source untouched = pipeline.source("untouched");
  private final Source emptying = pipeline.source("emptying");
  private final Source busy = pipeline.source("busy");
  private final Source mixed = pipeline.source("mixed");
  private final Source rivals = pipeline.source("rivals");

  /** Lets the scans through a step at a time, so that every write falls inside the snapshot. */
  @BeforeAll
  void writeDuringTheSnapshot() {
    untouched.fill(DOCUMENTS, PADDING_BYTES);
    emptying.fill(DOCUMENTS, PADDING_BYTES);
    busy.fill(DOCUMENTS, PADDING_BYTES);
    fillWithMixedIds(mixed, 50_000);
    // A chunk is about 1,000 of these, and meets the field only after its first batch.
    String padding = "x".repeat(1000);
    rivals.insert(
        0,
        16_000,
        id ->
            "{_id: %d, padding: '%s'%s}"
                .formatted(
                    id,
                    padding,
                    id % 500 == 400 ? ", late: " + RIVAL_VALUES.get(id / 1000 % 8) : ""));
    pipeline
        .file()
        .pipeline("parallelism", 8)
        .kafka("partitions", 3)
        .source("scan.incremental.snapshot.chunk.size.mb", 1)
        .source("batch.size", 300);

    mongo.holdLargeRepliesAfter(STEP_BYTES);
    pipeline.run();
    Churn churn = new Churn(busy, DOCUMENTS);
    for (int step = 0; step < STEPS; step++) {
      pipeline.awaitTrue("step " + step + " of the snapshot", mongo::isHolding);
      IntStream.range(0, 10).forEach(unused -> churn.round());
      emptying.delete("{_id: {$mod: [" + DOCUMENTS / DELETES_PER_STEP + ", " + step + "]}}");
      mongo.holdLargeRepliesAfter(STEP_BYTES);
    }
    mongo.heal();
    pipeline.awaitCaptured();
  }

  private static void fillWithMixedIds(Source source, int strings) {
    source.insert(
        0,
        strings,
        i -> "{_id: 'key-" + i + "', note: 'enough text to make several chunks of this'}");
    source.insert(0, 500, i -> "{_id: ObjectId('%024x')}".formatted(i));
    source.insert(0, 500, i -> "{_id: " + i + "}");
    source.insert(0, 5, i -> "{_id: {$date: " + i * 86_400_000 + "}}");
  }

  @Test
  void deletesFromOneCollectionLeaveTheSameIdsOfAnother() {
    emptying.awaitLoaded();
    untouched.awaitLoaded();

    assertThat(emptying.table().count()).isEqualTo(DOCUMENTS - STEPS * DELETES_PER_STEP);
    assertThat(untouched.table().count()).isEqualTo(DOCUMENTS);
  }

  @Test
  void writesDuringTheSnapshotEndRightInTableAndTopic() {
    busy.awaitLoaded();
    busy.topic().awaitKeysOf(busy);

    assertThat(busy.topic().events()).extracting(Event::op).contains("r", "c", "u", "d");
  }

  @Test
  void idsOfEveryTypeAreScanned() {
    mixed.awaitLoaded();

    assertThat(mixed.table().with("GROUP BY _id_type").rows("_id_type, count()"))
        .containsExactlyInAnyOrder("string|50000", "objectId|500", "number|500", "date|5");
  }

  @Test
  void idsOfEveryTypeAreStreamed() {
    Source streamed = pipeline.source("streamed");

    fillWithMixedIds(streamed, Project.size(2_000, 50_000));

    streamed.awaitLoaded();
  }

  @Test
  void subtasksThatMeetOneFieldWithDifferentTypesAgreeOnAColumn() {
    rivals.awaitLoaded();

    assertThat(rivals.table().columns()).containsOnlyOnce("late");
    assertThat(pipeline.registry().versions(rivals.topic().name() + "-value"))
        .hasSizeBetween(1, 5)
        .doesNotHaveDuplicates();
  }
}
