package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.model.Filters;
import com.mongodb.client.model.Updates;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Proxy;
import io.millrace.system.harness.Release;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Table;
import io.millrace.system.harness.Trap;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/**
 * A pipeline that the release of format 1 has run goes on under this one. All share one upgrade.
 */
class UpgradeIT {
  private static final String EARLY = "WHERE at < '2025-01-10'";

  @AutoClose private final Pipeline pipeline = new Pipeline("upgrade");
  private final Source plain = pipeline.source("plain").withImages();
  private final Source monthly = pipeline.source("monthly").withImages();
  private final Source kept = pipeline.source("kept").withImages();
  private final Source users = pipeline.source("users").withImages();
  private final Table history = pipeline.table("history");
  private final Table seen = pipeline.table("seen");
  private final Source money = pipeline.source("money").withImages();
  private final Table ledger = pipeline.table("ledger");
  private Job run;
  private List<String> born;

  @BeforeAll
  void upgrade() {
    pipeline
        .file()
        .source("scan.full-changelog", true)
        .transform(users.namespace(), "exclude: [pin]")
        .route(plain)
        .route(money)
        .route(money.namespace(), ledger, "deletes: ignore")
        .route(plain.namespace(), history, "mode: history")
        .route(monthly, "partition-by: toYYYYMM(at)")
        .route(kept, "partition-by: toYYYYMM(at)", "deletes: ignore");
    plain.insert("{_id: 1, n: 0}");
    money.insert(
        8,
        12,
        id ->
            "{_id: %d, price: NumberDecimal('42.4'), cut: NumberDecimal('0.15'), v: [3.0, 4.0], tags: %s, at: %s}"
                .formatted(id, id == 9 ? "'a'" : "['a']", id == 8 ? "{$date: 0}" : "'text'"));
    users.insert("{_id: 1, name: 'ann', pin: 1}");
    Stream.of(monthly, kept)
        .forEach(
            it -> it.insert(1, 4, id -> "{_id: " + id + ", at: ISODate('2025-01-05T00:00:00Z')}"));
    pipeline.useLauncher(Release.FORMAT_1.launcher());
    Job old = pipeline.run();
    pipeline.awaitCaptured();
    for (Source source : List.of(monthly, kept)) {
      source.awaitLoaded();
      source
          .table()
          .storage()
          .alter(
              "ADD COLUMN born UInt32 MATERIALIZED rand(), ADD INDEX by_at at TYPE minmax, MATERIALIZE COLUMN born");
      pipeline.clickHouse().execute("SYSTEM STOP MERGES " + source.table().storage().sql());
      source.set(1, "{at: ISODate('2025-01-20T00:00:00Z')}");
      source.delete(2);
    }
    pipeline
        .clickHouse()
        .execute(
            "CREATE MATERIALIZED VIEW %s ENGINE = MergeTree ORDER BY _id AS SELECT _id FROM %s"
                .formatted(seen.sql(), kept.table().storage().sql()));
    money.delete(11);
    money.update("{}", "{$set: {at: {$date: 0}}}");
    // The last thing that the old release streams, so that its position is this event's token.
    plain.inTransaction(
        session ->
            IntStream.range(1, 4)
                .forEach(
                    n -> plain.driver().updateOne(session, Filters.eq(1), Updates.set("n", n))));
    history.awaitCount(4);
    ledger.awaitCount(4);
    old.stop();
    assertThat(monthly.table().with(EARLY).rows("_id"))
        .as("the old release's wrong answer")
        .contains("1");
    kept.topic().compactAwayTombstones();
    born = kept.table().storage().whereId(2).rows("born");
    pipeline.clickHouse().execute("TRUNCATE TABLE " + seen.sql());
    plain.set(1, "{n: 4}");
    users.insert("{_id: 2, name: 'bob', pin: 2}");

    pipeline.useThisRelease();
    try (Proxy clickHouse = new Proxy(pipeline.clickHouse().url())) {
      Trap exchanged = clickHouse.holdReplyTo("EXCHANGE");
      Job doomed =
          pipeline.start(pipeline.file().copy().clickHouseAt(clickHouse.address()), "load");
      pipeline.awaitTrue("the first exchange", exchanged::hasFired);
      doomed.kill();
    }
    run = pipeline.run();
    pipeline.awaitCaptured();
  }

  @Test
  void streamGoesOnWithNoChangeLostOrRepeated() {
    history.awaitRows("_op, n", "r|0", "u|1", "u|2", "u|3", "u|4");
    users.table().awaitRows("_id, name, _extra", "1|ann|", "2|bob|");
    assertThat(users.table().columns()).doesNotContain("pin");
    assertThat(run.output().lines().filter(line -> line.contains("resync")))
        .as("only the collection whose field has moved is read again")
        .allMatch(line -> line.contains(money.namespace()));
  }

  @Test
  void topicsGetTheirDeadlines() {
    assertThat(pipeline.kafka().setting(plain.topic().name(), "max.compaction.lag.ms"))
        .isEqualTo("1209600000");
    assertThat(pipeline.kafka().setting(pipeline.name() + ".control", "delete.retention.ms"))
        .isEqualTo("600000");
  }

  @Test
  void everyTableGetsTodaysTypes() {
    String answers =
        "max(_id), sum(price * 35 * (1 - cut)), max(L2Norm(v)), countIf(has(tags, 'a')), count(toYear(at))";

    money.table().awaitRows(answers, "10|3784.2|5|3|3");
    ledger.awaitRows(answers, "11|5045.6|5|4|3");
    ledger.whereId(11).awaitRows("_extra", "{\"at\": \"text\"}");
  }

  @Test
  void partitionedTableIsMadeRightAndFollowsChanges() {
    monthly.table().with(EARLY).awaitIds("3");

    monthly.set(3, "{at: ISODate('2025-01-21T00:00:00Z')}");

    monthly.table().awaitRows("_id, toDate(at)", "1|2025-01-20", "3|2025-01-21");
    assertThat(monthly.table().with(EARLY).rows("_id")).isEmpty();
  }

  @Test
  void tableThatHoldsMoreThanItsTopicKeepsEveryRowAndWhatTheUserAdded() {
    kept.insert("{_id: 4, at: ISODate('2025-02-01T00:00:00Z')}");

    kept.table().awaitIds("1", "2", "3", "4");
    kept.table().with(EARLY).awaitIds("2", "3");
    assertThat(kept.table().storage().whereId(2).rows("born")).isEqualTo(born);
    assertThat(kept.table().storage().property("create_table_query")).contains("INDEX by_at");
    seen.awaitIds("4");
  }

  /** Judges whatever the tests have written. */
  @AfterAll
  void nothingIsLeftOverAndVerifyAgrees() {
    // Both partitioned tables answer rightly only once they have been migrated.
    monthly.table().with(EARLY + " AND _id = '1'").awaitIds();
    kept.table().with(EARLY).awaitIds("2", "3");
    pipeline.awaitHealth();
    pipeline.await(
        "no scratch table",
        () ->
            assertThat(pipeline.clickHouse().rows("SHOW TABLES FROM " + pipeline.name()))
                .noneMatch(name -> name.startsWith("_millrace")));
    pipeline.start("verify").awaitExit(0);
  }
}
