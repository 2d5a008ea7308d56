package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Background;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Proxy;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Table;
import io.millrace.system.harness.Trap;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Rebuilding a table from its topic. */
class ReplayIT {
  private static final int DOCUMENTS = 10_000;

  @AutoClose private final Pipeline pipeline = new Pipeline("replay");

  private final Source orders = pipeline.source("orders");
  private final Source prices = pipeline.source("prices");
  private final Table table = orders.table();

  private Job load;

  @BeforeAll
  void start() {
    orders.fill(DOCUMENTS, 20);
    prices.insert(
        "{_id: 1, status: 'new', total: NumberDecimal('19.99'), log: [{at: {$date: 0}}]}",
        "{_id: 2, status: 'new', total: NumberDecimal('5')}");
    pipeline
        .file()
        .kafka("partitions", 2)
        .route(pipeline.name() + ".shop_.*", pipeline.table("shops"));
    pipeline.capture();
    load = pipeline.load();
    pipeline.awaitCaptured();
    orders.awaitLoaded();
  }

  /** Spoils a value behind the pipeline's back, so that only a real rebuild can pass. */
  private void spoil() {
    table.storage().alter("UPDATE padding = 'spoilt' WHERE _id = '5000'");
    assertThat(table.whereId(5000).rows("padding")).containsExactly("spoilt");
  }

  private void replay(Table target, String... options) {
    String[] arguments =
        Stream.concat(Stream.of(target.routedName()), Stream.of(options)).toArray(String[]::new);
    pipeline.start("replay", arguments).awaitExit(0);
  }

  @Test
  void replayUnderLiveWritesNeverShowsAReaderFewerRows() {
    spoil();

    try (Background writer = new Background(this::insertAndUpdate);
        Background reader =
            new Background(unused -> assertThat(table.count()).isGreaterThanOrEqualTo(DOCUMENTS))) {
      replay(table);
      assertThat(writer.steps()).isGreaterThan(10);
      assertThat(reader.steps()).isGreaterThan(10);
    }

    orders.awaitLoaded();
  }

  private void insertAndUpdate(int step) {
    orders.insert("{_id: " + (DOCUMENTS + step) + ", n: 0}");
    orders.set(step % 1000, "{n: " + (step + 1) + "}");
    if (step % 2 == 1) {
      orders.delete(DOCUMENTS + step - 1);
    }
  }

  @Test
  void killedReplayLosesNothingAndTheNextKeepsTheUsersAdditions() {
    Table seen = pipeline.table("seen");
    table.storage().alter("ADD INDEX by_n n TYPE minmax GRANULARITY 1");
    table.storage().alter("MODIFY COLUMN padding CODEC(ZSTD(7))");
    table.storage().alter("MODIFY COMMENT 'the shop\\'s orders'");
    pipeline
        .clickHouse()
        .execute(
            "CREATE MATERIALIZED VIEW "
                + seen.sql()
                + " ENGINE = MergeTree ORDER BY _id AS SELECT _id FROM "
                + table.storage().sql());

    try (Proxy clickHouse = new Proxy(pipeline.clickHouse().url())) {
      Trap midway = clickHouse.holdReplyTo("INSERT");
      Job doomed =
          pipeline.start(
              pipeline.file().copy().clickHouseAt(clickHouse.address()),
              "replay",
              table.routedName());
      pipeline.awaitTrue("the replay's first insert", midway::hasFired);
      doomed.kill();
    }
    orders.delete(2000);
    orders.awaitLoaded();

    spoil();
    replay(table);
    orders.insert("{_id: -1, n: 0}").awaitLoaded();

    assertThat(table.storage().property("create_table_query")).contains("INDEX by_n", "ZSTD(7)");
    assertThat(table.storage().property("comment")).isEqualTo("the shop's orders");
    seen.whereId(-1).awaitRows("uniqExact(_id)", "1");
    assertThat(pipeline.clickHouse().rows("SHOW TABLES FROM " + pipeline.name()))
        .noneMatch(name -> name.contains("__rebuild"));
  }

  @Test
  void exchangeThatAProxyAnswersWith503IsNotRepeated() {
    spoil();
    try (Proxy clickHouse = new Proxy(pipeline.clickHouse().url())) {
      Trap unavailable = clickHouse.replaceReplyTo("EXCHANGE", 1, 503);

      pipeline
          .start(
              pipeline.file().copy().clickHouseAt(clickHouse.address()),
              "replay",
              table.routedName())
          .awaitExit(0);

      assertThat(unavailable.replies()).singleElement().asString().startsWith("HTTP/1.1 200");
    }
    assertThat(table.whereId(5000).rows("padding")).doesNotContain("spoilt");
    assertThat(pipeline.clickHouse().rows("SHOW TABLES FROM " + pipeline.name()))
        .noneMatch(name -> name.contains("rebuild"));
  }

  @Test
  @Tag("soak")
  void usersTableAndViewWithNamesLikeOursAreLeftAlone() {
    Source taken = pipeline.source("taken").insert("{_id: 1}");
    Table theirs =
        pipeline.table("taken__rebuild").create("ENGINE = MergeTree ORDER BY n AS SELECT 7 AS n");
    Table view = pipeline.table("their_view");
    pipeline
        .clickHouse()
        .execute(
            "CREATE VIEW " + view.sql() + " AS SELECT count() AS n__rows FROM " + theirs.sql());
    taken.awaitLoaded();

    replay(taken.table());
    Job refused = pipeline.start("replay", taken.table().routedName(), "--into", view.routedName());

    assertThat(theirs.rows("n")).containsExactly("7");
    assertThat(refused.awaitExit(1).output()).contains("a view that Millrace did not make");
    assertThat(view.rows("n__rows")).containsExactly("1");
    theirs.drop();
    theirs.create("AS " + taken.table().storage().sql());
    replay(taken.table());
    replay(taken.table());
    assertThat(theirs.exists()).as("a copy of one of load's tables").isTrue();
    theirs.drop();
  }

  @Test
  void replayIntoAnotherTableLeavesTheFirstAlone() {
    Table copy = pipeline.table("orders_copy");
    spoil();

    replay(table, "--into", copy.routedName());

    assertThat(copy.count()).isEqualTo(orders.driver().countDocuments());
    copy.awaitEqualTo(orders);
    assertThat(table.whereId(5000).rows("padding")).containsExactly("spoilt");

    pipeline
        .clickHouse()
        .execute(
            "INSERT INTO " + copy.storage().sql() + " (_id, _source) VALUES ('1', 'other.orders')");
    assertThat(
            pipeline
                .start("replay", table.routedName(), "--into", copy.routedName())
                .awaitExit(1)
                .output())
        .contains("other.orders", "would lose them");

    // A newer version takes the place of the spoilt row.
    orders.set(5000, "{n: 1}");
    table.whereId(5000).awaitRows("n", "1");
  }

  @Test
  void replayChangesRouteOptionsUnderARunningAndAStoppedLoad() {
    runningLoadFollowsOptionsThatOnlyTheReplaysFileHas();
    replayAppliesChangedRouteOptions();
  }

  private void runningLoadFollowsOptionsThatOnlyTheReplaysFileHas() {
    prices.awaitLoaded();
    pipeline
        .start(
            pipeline
                .file()
                .copy()
                .route(prices, "order-by: [state]", "columns: {state: {from: status}}"),
            "replay",
            prices.table().routedName())
        .awaitExit(0);

    prices.set(1, "{status: 'held'}");

    prices.table().awaitRows("_id, state", "1|held", "2|new");
  }

  private void replayAppliesChangedRouteOptions() {
    load.stop();
    pipeline
        .file()
        .route(prices, "order-by: [status]", "columns: {total: {type: \"Decimal(18, 2)\"}}");
    pipeline
        .start(
            pipeline.file().copy().pipeline("local-time-zone", "Asia/Tokyo"),
            "replay",
            prices.table().routedName())
        .awaitExit(0);
    assertThat(prices.table().whereId(1).rows("log[1].at, timezoneOf(_changed_at)"))
        .containsExactly("1970-01-01 09:00:00.000|Asia/Tokyo");

    assertThat(prices.table().typeOf("total")).isEqualTo("Decimal(18, 2)");
    assertThat(prices.table().storage().property("sorting_key")).startsWith("status");
    assertThat(prices.table().columns()).doesNotContain("state");
    load = pipeline.load();
    prices.set(1, "{status: 'paid'}");
    prices.table().awaitRows("_id, status, total", "1|paid|19.99", "2|new|5");
  }

  @Test
  void collectionThatJoinsTheTableDuringAReplayIsInTheRebuiltOne() {
    Table shops = pipeline.table("shops");
    pipeline.source("shop_a").insert("{_id: 'a'}");
    shops.awaitIds("a");
    try (Proxy clickHouse = new Proxy(pipeline.clickHouse().url())) {
      Trap midway = clickHouse.holdReplyTo("INSERT");
      Job replay =
          pipeline.start(
              pipeline.file().copy().clickHouseAt(clickHouse.address()),
              "replay",
              shops.routedName());
      pipeline.awaitTrue("the replay's first insert", midway::hasFired);
      pipeline.source("shop_b").insert("{_id: 'b'}");
      shops.awaitIds("a", "b");
      // Otherwise load would soon make good what the replay left out.
      load.pause();
      clickHouse.cut();
      clickHouse.heal();
      replay.awaitExit(0);
      assertThat(shops.rows("_id")).containsExactlyInAnyOrder("a", "b");
      load.resume();
    }
  }

  @Test
  void compactedTopicAloneRebuildsADroppedTable() {
    try (Pipeline own = new Pipeline("replayalone");
        Proxy mongo = own.proxyMongo()) {
      Source source = own.source("orders").fill(DOCUMENTS, 20);
      own.file().kafka("partitions", 2);
      Job run = own.run();
      source.table().awaitCount(DOCUMENTS);
      source.update("{_id: {$mod: [10, 0]}}", "{$set: {n: 0.5, note: 'late'}}");
      source.delete("{_id: {$mod: [10, 1]}}");
      own.awaitCaptured();
      run.stop();
      mongo.cut();
      source.topic().compactAwayTombstones();
      source.table().drop();
      source.table().storage().drop();

      own.start("replay", source.table().routedName()).awaitExit(0);

      source.awaitLoaded();
      assertThat(mongo.refusals()).as("attempts to reach MongoDB").isZero();
    }
  }
}
