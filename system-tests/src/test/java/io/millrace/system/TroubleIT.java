package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Proxy;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Status;
import io.millrace.system.harness.Trap;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Servers that refuse, fail or fall silent, and what {@code status} says meanwhile. */
class TroubleIT {
  private static final int DAYS = 150;

  @AutoClose private final Pipeline pipeline = new Pipeline("trouble");
  @AutoClose private final Proxy mongo = pipeline.proxyMongo();
  @AutoClose private final Proxy clickHouse = pipeline.proxyClickHouse();
  private final Source daily = pipeline.source("daily");

  @BeforeAll
  void start() {
    daily.insert(
        0,
        DAYS,
        day -> "{_id: %d, at: {$date: %d}}".formatted(day, 1_700_000_000_000L + day * 86_400_000L));
    pipeline.file().route(daily, "partition-by: toYYYYMMDD(at)");
    pipeline.run();
    pipeline.awaitCaptured();
    daily.awaitLoaded();
    pipeline.source(Pipeline.PULSE).awaitLoaded();
  }

  @AfterEach
  void healAndFindNoDeadLetters() {
    mongo.heal();
    clickHouse.heal();
    assertThat(pipeline.deadLetters()).isZero();
  }

  /** A collection of one document, whose table keeps each insert as a part of its own. */
  private Source unmerged(String collection) {
    Source source = pipeline.source(collection).insert("{_id: 1}");
    source.awaitLoaded();
    pipeline.clickHouse().execute("SYSTEM STOP MERGES " + source.table().storage().sql());
    return source;
  }

  @Test
  void insertWhoseReplyIsLostIsStoredOnce() {
    Source source = unmerged("unanswered");
    Trap lost = clickHouse.swallowReplyTo("INSERT");

    source.insert("{_id: 2}");
    pipeline.awaitTrue("the reply to be lost", lost::hasFired);
    source.insert("{_id: 3}").awaitLoaded();

    assertThat(lost.replies().get(0)).startsWith("HTTP/1.1 200");
    assertThat(source.table().storage().rows("_id")).containsExactlyInAnyOrder("1", "2", "3");
  }

  @Test
  void insertAnsweredWith500IsSentAgain() {
    Source source = unmerged("refused");
    Trap errors = clickHouse.answer("INSERT", 3, 500, "Internal Server Error");

    source.insert("{_id: 2}").awaitLoaded();

    assertThat(errors.hasFired()).isTrue();
  }

  @Test
  void pageOfAProxyIsNotTakenForAnInsertsAcknowledgement() {
    Source source = unmerged("redirected");
    Trap page = clickHouse.answer("INSERT", 1, 200, "Down for maintenance");

    source.insert("{_id: 2}").awaitLoaded();

    assertThat(page.hasFired()).isTrue();
  }

  /** That is how ClickHouse answers when it has no room to buffer a result. */
  @Test
  void emptyAnswerIsNotTakenForNoRows() {
    Source source = unmerged("unlisted");
    try (Proxy full = new Proxy(pipeline.clickHouse().url())) {
      Trap empty = full.replaceReplyTo("SELECT count() AS n", 2, 200);

      pipeline
          .start(pipeline.file().copy().clickHouseAt(full.address()), "verify", source.namespace())
          .awaitExit(0);
      assertThat(empty.hasFired()).isTrue();
      empty = full.replaceReplyTo("system.tables", Integer.MAX_VALUE, 200);
      Job check =
          pipeline.start(
              pipeline.file().copy().clickHouseAt(full.address()).without("source"), "check");

      assertThat(check.awaitExit(1).output()).contains("an empty answer");
      assertThat(empty.replies()).isNotEmpty();
    }
  }

  @Test
  void statusSaysThatTheDiskIsFull() {
    Source source = unmerged("full");
    source.table().storage().alter("MODIFY SETTING min_free_disk_ratio_to_perform_insert = 1");

    source.insert("{_id: 2}");

    pipeline.awaitStatus(
        "the cause", status -> assertThat(status.problem("load")).contains("its disk is full"));
    source.table().storage().alter("RESET SETTING min_free_disk_ratio_to_perform_insert");
    awaitRecovery(source);
  }

  @Test
  void tooManyPartsIsWaitedOut() {
    Source source = unmerged("crowded");
    long before = tooManyPartsErrors();
    source.table().storage().alter("MODIFY SETTING parts_to_throw_insert = 1");

    source.insert("{_id: 2}");
    pipeline.await(
        "ClickHouse to refuse", () -> assertThat(tooManyPartsErrors()).isGreaterThan(before));
    assertThat(source.table().rows("_id")).containsExactly("1");
    source.table().storage().alter("RESET SETTING parts_to_throw_insert");

    source.awaitLoaded();
  }

  private long tooManyPartsErrors() {
    return Long.parseLong(
        pipeline
            .clickHouse()
            .value("SELECT sum(value) FROM system.errors WHERE name = 'TOO_MANY_PARTS'"));
  }

  @Test
  void batchOverMorePartitionsThanOneInsertMayTouchArrives() {
    String limit =
        pipeline.clickHouse().value("SELECT getSetting('max_partitions_per_insert_block')");

    assertThat(Integer.parseInt(limit)).isBetween(1, DAYS - 1);
    assertThat(daily.table().storage().rows("uniqExact(_partition_id)"))
        .containsExactly(Integer.toString(DAYS));
  }

  @Test
  void statusShowsLoadStuckWhileClickHouseIsUnreachable() {
    Source source = unmerged("unloaded");
    clickHouse.cut();
    source.insert("{_id: 2}");
    pipeline.awaitTrue("load to try again", () -> clickHouse.refusals() > 2);

    Status stuck = awaitStuck("load");

    assertThat(stuck.problem("load")).containsIgnoringCase("ClickHouse");
    assertThat(stuck.state("capture")).isEqualTo("running");
    assertThat(stuck.of(source).path("load_lag_ms").asLong()).isPositive();
    clickHouse.heal();
    awaitRecovery(source);
  }

  @Test
  void statusShowsCaptureStuckWhileMongoDbIsSilent() {
    Source source = unmerged("uncaptured");
    mongo.stall();
    pipeline.awaitTrue("capture to be kept waiting", mongo::isHolding);
    source.insert("{_id: 2}");

    Status stuck = awaitStuck("capture");

    assertThat(stuck.problem("capture")).containsIgnoringCase("MongoDB");
    assertThat(stuck.state("load")).isEqualTo("running");
    mongo.heal();
    awaitRecovery(source);
  }

  private Status awaitStuck(String stage) {
    Status stuck =
        pipeline.awaitStatus(
            stage + " to be stuck",
            status -> assertThat(status.state(stage)).as("%s", status).isEqualTo("stuck"));
    assertThat(stuck.healthy()).isFalse();
    return stuck;
  }

  private void awaitRecovery(Source source) {
    source.awaitLoaded();
    pipeline.awaitStatus(
        "health", status -> assertThat(status.healthy()).as("%s", status).isTrue());
  }
}
