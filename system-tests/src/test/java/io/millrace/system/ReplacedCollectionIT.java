package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Background;
import io.millrace.system.harness.Event;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.bson.BsonDocument;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A collection that {@code $out} replaces again before a resync of it can end. */
@Tag("soak")
class ReplacedCollectionIT {
  private static final int DOCUMENTS = 2_000;

  @AutoClose private final Pipeline pipeline = new Pipeline("replaced");
  private final Source input =
      pipeline.source(pipeline.name() + "-input", "input").fill(DOCUMENTS, 0);

  @BeforeAll
  void start() {
    // A pass takes two seconds, and its sweep as long.
    pipeline.file().source("resync.rate", DOCUMENTS / 2);
    pipeline.run();
    pipeline.awaitCaptured();
  }

  @Test
  void rowsOfEarlierRunsWithFreshIdsDoNotPileUp() {
    Source report = pipeline.source("fresh");
    AtomicLong most = new AtomicLong();

    try (Background writer =
        new Background(
            run -> replace(report, "{$project: {_id: 0, run: {$literal: %d}}}".formatted(run)))) {
      pipeline.awaitClosely(
          "twenty runs",
          () -> {
            most.accumulateAndGet(report.table().count(), Math::max);
            assertThat(writer.steps()).isGreaterThan(20);
          });
      assertThat(report.topic().events()).extracting(Event::op).contains("d");
    }

    assertThat(most.get()).isBetween(1L, 3L * DOCUMENTS);
    report.awaitLoaded();
  }

  @Test
  void everyRowWithAStableIdIsRefreshedAndTheWaitShowsAsLag() {
    Source report = pipeline.source("stable");

    try (Background writer =
        new Background(run -> replace(report, "{$set: {run: %d}}".formatted(run)))) {
      report.table().with("WHERE run > 2").awaitCount(DOCUMENTS);
      pipeline.awaitStatus(
          "lag",
          status ->
              assertThat(status.of(report).path("capture_lag_ms").asLong()).isGreaterThan(1000));
      assertThat(writer.steps()).isGreaterThan(3);
    }

    report.awaitLoaded();
  }

  /** Takes half a second, as a job on a schedule would. */
  private void replace(Source report, String stage) {
    long next = System.nanoTime() + Duration.ofMillis(500).toNanos();
    String out = "{$out: {db: '%s', coll: '%s'}}".formatted(pipeline.name(), report.name());
    input
        .driver()
        .aggregate(List.of(BsonDocument.parse(stage), BsonDocument.parse(out)))
        .toCollection();
    LockSupport.parkNanos(next - System.nanoTime());
  }
}
