package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Arrival;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Proxy;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Table;
import io.millrace.system.harness.Trap;
import java.util.List;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A column follows its documents to another type, while it is read and written. */
class RetypeIT {
  private static final String TO_DATES = "[{$set: {at: {$toDate: '$at'}}}]";

  @AutoClose private final Pipeline pipeline = new Pipeline("retype");
  private final Source kept = pipeline.source("kept").withImages();
  private final Source declared = pipeline.source("declared").withImages();
  private final Source sales = pipeline.source("sales").withImages();
  private final Source sorted = pipeline.source("sorted").withImages();
  private final Table history = pipeline.table("history");
  private final Proxy proxy = pipeline.proxyClickHouse();
  private Job job;

  @BeforeAll
  void start() {
    pipeline
        .file()
        .source("scan.full-changelog", true)
        .route(kept, "deletes: ignore")
        .route(kept.namespace(), history, "mode: history")
        .route(
            declared,
            "columns: {at: {type: \"Nullable(String)\"}, day: {type: \"Nullable(DateTime64(3))\"}}")
        .route(sales, "columns: {shop: {from: _id.shop}}")
        .route(sorted, "order-by: n");
    for (Arrival arrival : Arrival.values()) {
      pipeline.source("orders", arrival).withImages();
    }
    job = pipeline.runAround(arrival -> withTextDates(pipeline.source("orders", arrival), 200));
  }

  private static Source withTextDates(Source source, int count) {
    return source.insert(
        0,
        count,
        id -> "{_id: %d, at: '%d-03-01T00:00:00Z', box: {n: 1}}".formatted(id, 2024 + id % 2));
  }

  private static void update(Source source, String filter, String stages) {
    source
        .driver()
        .updateMany(
            BsonDocument.parse(filter),
            BsonArray.parse(stages).stream().map(BsonValue::asDocument).toList());
  }

  @ParameterizedTest
  @EnumSource
  void textThatBecomesDatesIsDatesInTheTableAndTheTopic(Arrival arrival) {
    Source orders = pipeline.source("orders", arrival);
    orders.awaitLoaded();
    orders.table().storage().alter("ADD INDEX by_box box.n TYPE minmax");

    update(orders, "{_id: {$gte: 10}}", TO_DATES);

    pipeline.awaitClosely(
        "dates",
        () -> {
          if (!orders
              .table()
              .rows("count(), uniqExact(_id), count(at) > 0")
              .get(0)
              .startsWith("200|200|")) {
            throw new IllegalStateException("a reader has missed rows");
          }
          assertThat(orders.table().typeOf("at")).contains("DateTime64");
        });
    orders.table().awaitRows("countIf(at >= '2025-01-01'), countIf(_extra != '')", "95|10");
    orders.awaitLoaded();
    assertThat(orders.table().storage().property("create_table_query")).contains("INDEX by_box");
    pipeline.await(
        "typed events",
        () ->
            assertThat(orders.topic().folded().values())
                .filteredOn(
                    event ->
                        event.text("after.at").matches("\\d{13}")
                            && event.text("after._extra").isEmpty())
                .hasSize(190));
  }

  @Test
  void tablesThatHoldMoreThanTheTopicKeepEveryRow() {
    withTextDates(kept, 20).awaitLoaded();
    kept.table().storage().alter("ADD COLUMN note String");
    kept.delete(0);
    update(kept, "{_id: 1}", TO_DATES);
    kept.delete(1);
    history.awaitCount(23);
    kept.table().storage().alter("UPDATE note = 'mine' WHERE _id = '0'");

    update(kept, "{}", TO_DATES);

    kept.table()
        .with("WHERE _id < 3")
        .awaitRows(
            "_id, toYear(at), note, _extra",
            "0|NULL|mine|{\"at\": \"2024-03-01T00:00:00Z\"}",
            "1|2025||",
            "2|2024||");
    history
        .with("WHERE _id = 1")
        .awaitRows("_op, toYear(at), _extra != ''", "c|NULL|1", "u|2025|0", "d|2025|0");
    kept.insert("{_id: 20, at: {$date: 0}}");
    kept.table().awaitCount(21);
  }

  @Test
  void declaredTypeStaysAndWhatItHoldsIsNoMisfit() {
    declared.insert(
        0,
        10,
        id -> "{_id: %d, at: '2025-03-01T00:00:00Z', day: 'none', other: 'x'}".formatted(id));
    declared.table().awaitCount(10);

    declared.update("{_id: 0}", "{$set: {day: {$date: 0}}}");
    declared.table().whereId(0).awaitRows("toYear(day), _extra", "1970|");
    update(declared, "{}", "[{$set: {at: {$toDate: '$at'}, other: 1}}]");

    declared
        .table()
        .awaitRows(
            "sum(other), any(toTypeName(at)), max(at)", "10|Nullable(String)|2025-03-01T00:00:00Z");
  }

  @Test
  void collectionThatIsMadeAgainGetsItsNewTypesAndIds() {
    Source again = pipeline.source("again").withImages().insert("{_id: 'a', v: 1, tags: {a: 1}}");
    again.awaitLoaded();

    again.driver().drop();
    again.withImages().insert(8, 12, id -> "{_id: %d, v: 'x', tags: [{b: 'y'}]}".formatted(id));

    again.table().awaitRows("max(_id), max(v), any(tags.b), countIf(_extra != '')", "11|x|['y']|0");
    again.insert("{_id: 'b'}");
    again.table().awaitIds("8", "9", "10", "11", "b");
  }

  @Test
  void whatNeedsTheOldTypeKeepsItUntilItGoes() {
    Source viewed = pipeline.source("viewed").withImages().insert("{_id: 1, n: 1}");
    Source checked = pipeline.source("checked").withImages().insert("{_id: 1, n: 1}");
    List<Source> both = List.of(viewed, checked);
    both.forEach(Source::awaitLoaded);
    Table doubled = materializedView("doubled", "n * 2", viewed);
    checked.table().storage().alter("ADD CONSTRAINT mine CHECK ifNull(toString(n), '') != 'one'");

    both.forEach(it -> it.set(1, "{n: 'one'}"));

    pipeline.awaitStatus(
        "the causes",
        status -> {
          assertThat(status.healthy()).isFalse();
          assertThat(status.of(viewed).path("errors").toString())
              .contains(doubled.routedName() + " fails on the new types");
          assertThat(status.of(checked).path("errors").toString())
              .contains("keeps its types", "VIOLATED_CONSTRAINT");
        });
    both.forEach(it -> it.insert("{_id: 2, n: 'two'}"));
    both.forEach(it -> it.table().awaitRows("_id, n", "1|NULL", "2|NULL"));
    doubled.drop();
    checked.table().storage().alter("DROP CONSTRAINT mine");
    both.forEach(it -> it.table().awaitRows("_id, n", "1|one", "2|two"));
  }

  @Test
  void materializedViewKeepsAColumnFromWidening() {
    Source carts = pipeline.source("carts").withImages().insert("{_id: 1, items: [{n: 2}]}");
    carts.awaitLoaded();
    Table totals = materializedView("totals", "arraySum(items.n)", carts);

    carts.insert("{_id: 2, items: [{n: 3}, {}], note: 'new'}");

    totals.awaitRows("_id, result", "2|3");
    carts.table().whereId(2).awaitRows("note, _extra != ''", "new|1");
  }

  @Test
  void columnThatIsAddedDuringARebuildStays() {
    Source edited = pipeline.source("edited").withImages().insert("{_id: 1, n: 1}");
    edited.awaitLoaded();
    Trap created = proxy.holdReplyTo("_millrace_migrate_");

    edited.set(1, "{n: 'one'}");
    pipeline.awaitTrue("the rebuild", created::hasFired);
    edited.table().storage().alter("ADD COLUMN note String, ADD INDEX by_id _id TYPE minmax");
    // In a row of its own: the resync that follows a change of type replaces the document's.
    pipeline
        .clickHouse()
        .execute(
            "INSERT INTO %s (_id, _id_type, _source, _version, note) VALUES ('2', 'number', 'by.hand', 1, 'mine')"
                .formatted(edited.table().storage().sql()));
    proxy.heal();

    edited.table().awaitRows("n, note", "one|", "NULL|mine");
    assertThat(edited.table().storage().property("create_table_query")).contains("INDEX by_id");
    edited.table().storage().alter("DELETE WHERE _source = 'by.hand'");
    edited.insert("{_id: 3, n: 'three'}");
    edited.table().awaitIds("1", "3");
    assertThat(job.output()).doesNotContain(edited.table().routedName() + " may have lost rows");
  }

  private Table materializedView(String name, String expression, Source source) {
    Table view = pipeline.table(name);
    pipeline
        .clickHouse()
        .execute(
            "CREATE MATERIALIZED VIEW %s ENGINE = MergeTree ORDER BY _id AS SELECT _id, %s AS result FROM %s"
                .formatted(view.sql(), expression, source.table().storage().sql()));
    return view;
  }

  @Test
  void rareFieldOfALargeCollectionFollowsToo() {
    Source large =
        pipeline
            .source("large")
            .withImages()
            .insert(
                0,
                12_000,
                id ->
                    id % 2000 == 0
                        ? "{_id: " + id + ", at: '2025-03-01T00:00:00Z'}"
                        : "{_id: " + id + "}");
    large.table().awaitCount(12_000);

    update(large, "{at: {$exists: true}}", TO_DATES);

    large.table().awaitRows("countIf(toYear(at) = 2025)", "6");
  }

  @Test
  void fieldOfACompoundIdCanBeAColumn() {
    sales.insert("{_id: {shop: 1}}", "{_id: {shop: 2.5, till: 'a'}}");

    sales.table().awaitRows("shop, _id.shop, _id.till", "1|1|NULL", "2.5|2.5|a");
  }

  @Test
  void columnOfASortingKeyWidensByItself() {
    sorted.insert("{_id: 1, n: 1}").awaitLoaded();

    sorted.insert("{_id: 2, n: 2.5}");

    sorted.table().awaitRows("sum(n), max(_extra)", "3.5|");
  }

  /** Judges whatever the tests have written. */
  @AfterAll
  void verifyAgrees() {
    pipeline.awaitHealth();
    pipeline.await(
        "no scratch table",
        () ->
            assertThat(pipeline.clickHouse().rows("SHOW TABLES FROM " + pipeline.name()))
                .noneMatch(name -> name.startsWith("_millrace")));
    pipeline.start("verify").awaitExit(0);
  }
}
