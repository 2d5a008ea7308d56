package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.PipelineFile;
import io.millrace.system.harness.Proxy;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Table;
import java.net.URI;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Route options, and tables that the user made. */
class RoutesIT {
  private static final String HEX = "65a1b2c3d4e5f60718293a4b";
  private static final String OWN_MONTHLY =
      "(_id String, at DateTime, v UInt64, gone UInt8) ENGINE = ReplacingMergeTree(v, gone) PARTITION BY toYYYYMM(at) ORDER BY ";
  private static final String PLAIN =
      "(_id FixedString(24), n Int64) ENGINE = MergeTree ORDER BY _id";
  private static final String VERSIONED =
      "(_id String, status String, ver UInt64, gone UInt8) ENGINE = ReplacingMergeTree(ver, gone) ORDER BY _id";
  private static final String TTL = "ttl: toDateTime(assumeNotNull(at)) + INTERVAL 1 YEAR";
  private static final String COLUMNS =
      "columns: {town: {from: address.city}, day: {from: at, type: Date}, tier: {type: LowCardinality(String)}}";
  private static final String ACCESS_LOGS =
      """
      (_id String, device_id String, channel String, version String, url String, remark String,
       user_id Nullable(String), trace_id Nullable(String), ip Nullable(String),
       create_date Nullable(DateTime('Asia/Shanghai')), sync_time DateTime DEFAULT now())
      ENGINE = ReplacingMergeTree(sync_time) PARTITION BY toYYYYMMDD(create_date)
      ORDER BY (device_id, create_date, _id) SETTINGS allow_nullable_key = 1
      """;

  @AutoClose private final Pipeline pipeline = new Pipeline("routes");
  private final Source monthly = pipeline.source("monthly");
  private final Source indexed = pipeline.source("indexed");
  private final Source ownMonthly = pipeline.source("own_monthly");
  private final Source kept = pipeline.source("kept");
  private final Source expiring = pipeline.source("expiring");
  private final Source shaped = pipeline.source("shaped");
  private final Source accessLogs = pipeline.source("access_logs");
  private final Source plain = pipeline.source("plain");
  private final Source byTime = pipeline.source("by_time");
  private final Source versioned = pipeline.source("versioned");
  private final Source narrow = pipeline.source("narrow");
  private final Source regional = pipeline.source("regional");
  private final Source damagedExpiring = pipeline.source("damaged_expiring");
  private final Source damagedShaped = pipeline.source("damaged_shaped");
  private final Source damagedPlain = pipeline.source("damaged_plain");
  private final Source damagedVersioned = pipeline.source("damaged_versioned");
  private final Map<Table, String> ownTables = new HashMap<>();
  private Job run;

  @BeforeAll
  void start() {
    own(accessLogs, ACCESS_LOGS);
    own(plain, PLAIN);
    own(damagedPlain, PLAIN);
    own(
        byTime,
        "(_id String, status String, updated_at DateTime64(3)) ENGINE = ReplacingMergeTree(updated_at) ORDER BY _id");
    own(versioned, VERSIONED);
    own(damagedVersioned, VERSIONED);
    own(
        narrow,
        "(_id String, qty UInt8, code FixedString(4), day Date, price Int32) ENGINE = MergeTree ORDER BY _id");
    accessLogs.insert(
        "{_id: ObjectId('"
            + HEX
            + "'), device_id: 'd1', url: '/a', ip: '192.0.2.1', c_d: ISODate('2024-03-01T16:30:00Z')}");
    own(ownMonthly, OWN_MONTHLY + "(_id, toYYYYMM(at), at)");
    pipeline
        .file()
        .route(monthly, "partition-by: toYYYYMM(at)")
        .route(ownMonthly)
        .route(kept, "deletes: ignore")
        .route(expiring, TTL)
        .route(damagedExpiring, TTL)
        .route(shaped, COLUMNS)
        .route(damagedShaped, COLUMNS)
        .route(accessLogs, "deletes: ignore", "columns: {create_date: {from: c_d}}")
        .route(plain, "deletes: ignore")
        .route(damagedPlain, "deletes: ignore")
        .route(byTime, "deletes: ignore")
        .route(regional, "order-by: [region]")
        .route(versioned)
        .route(damagedVersioned)
        .route(narrow, "deletes: ignore");
    run = pipeline.run();
    pipeline.awaitCaptured();
  }

  private void own(Source source, String definition) {
    Table table = source.table().create(definition);
    ownTables.put(table, table.property("create_table_query"));
  }

  /** Judges whatever the tests have written. */
  @AfterAll
  void verifyHonoursEachOption() {
    accessLogs.table().whereId(HEX).awaitCount(1);
    pipeline.start("verify").awaitExit(0);
  }

  @AfterEach
  void usersTablesAreNeverAltered() {
    ownTables.forEach(
        (table, definition) ->
            assertThat(table.property("create_table_query")).isEqualTo(definition));
  }

  @Test
  void ignoredDeletesAndDropsLeaveTheRows() {
    kept.insert("{_id: 1, n: 1}", "{_id: 2, n: 2}").awaitLoaded();

    kept.delete(1);
    kept.driver().drop();
    kept.topic().awaitKeysOf(kept);
    kept.insert("{_id: 3, n: 3}");

    kept.table().awaitRows("_id, n", "1|1", "2|2", "3|3");
  }

  @Test
  void tableWaitsForTheFieldThatItIsSortedByAndSaysSo() {
    regional.insert("{_id: 1, n: 1}");
    pipeline.awaitOutput(run, "Cannot make the table " + regional.table().routedName(), "'region'");

    regional.insert("{_id: 2, region: 'north'}");

    regional.table().awaitRows("_id, region", "1|NULL", "2|north");
  }

  @Test
  void severalHostsNeedAClusterAndOneThatIsDownIsPassedOver() {
    try (Proxy deadHost = new Proxy(pipeline.clickHouse().url())) {
      deadHost.cut();
      PipelineFile file =
          pipeline
              .file()
              .copy()
              .clickHouseAt(
                  deadHost.address()
                      + ","
                      + URI.create(pipeline.clickHouse().url()).getAuthority());

      assertThat(pipeline.start(file, "load").awaitExit(2).output())
          .contains("several hosts", "cluster");
      assertThat(pipeline.start(file.sink("cluster", "main"), "check").awaitExit(1).output())
          .contains("no cluster named main");
      assertThat(deadHost.refusals()).isPositive();
    }
  }

  @Test
  void filterOnAPartitionsColumnShowsNoRowThatWasReplaced() {
    assertFilterFollows(monthly, monthly.table(), monthly.table().storage(), () -> {});
  }

  @Test
  void filterThatASkipIndexServesShowsNoRowThatWasReplaced() {
    Table rows = indexed.table().storage();
    assertFilterFollows(
        indexed,
        indexed.table(),
        rows,
        () -> rows.alter("ADD INDEX by_at at TYPE minmax GRANULARITY 1, MATERIALIZE INDEX by_at"));
  }

  @Test
  void filterOnTheUsersPartitionedTableShowsNoRowThatWasReplaced() {
    assertFilterFollows(ownMonthly, ownMonthly.table().with("FINAL"), ownMonthly.table(), () -> {});
  }

  /** Moves a document within its month and then deletes it, with each insert a part of its own. */
  private void assertFilterFollows(Source source, Table shown, Table storage, Runnable prepare) {
    Table early = shown.with("WHERE at < '2025-01-10' AND at > '2025-01-01'");
    source.insert("{_id: 1, at: ISODate('2025-01-05T00:00:00Z')}");
    early.awaitIds("1");
    prepare.run();
    pipeline.clickHouse().execute("SYSTEM STOP MERGES " + storage.sql());

    source.set(1, "{at: ISODate('2025-01-20T00:00:00Z')}");
    shown.awaitRows("toDate(at)", "2025-01-20");
    assertThat(early.rows("_id")).isEmpty();

    source.delete(1);
    shown.awaitIds();
    assertThat(early.rows("_id")).isEmpty();
    assertThat(shown.with("WHERE at > '2025-01-10'").rows("_id")).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"'(_id, toYYYYMM(at))', '', 1", "_id, ?compatibility=24.8, 1", "_id, '', 0"})
  void usersTableThatThisServerWouldPruneWronglyIsRefused(
      String key, String parameters, int exitStatus) {
    try (Pipeline other = new Pipeline("pruned")) {
      Source orders = other.source("orders");
      orders.table().create(OWN_MONTHLY + key);
      other
          .file()
          .route(orders)
          .clickHouseAt(URI.create(other.clickHouse().url()).getAuthority() + parameters)
          .without("source");

      String output = other.start("check").awaitExit(exitStatus).output();

      assertThat(output.contains("Its PARTITION BY reads at, which its ORDER BY lacks"))
          .isEqualTo(exitStatus == 1);
    }
  }

  @Test
  void ttlExpiresOldRows() {
    expiring.insert(
        "{_id: 1, at: ISODate('2001-01-01T00:00:00Z')}",
        "{_id: 2, at: {$date: " + System.currentTimeMillis() + "}}");
    expiring.table().whereId(2).awaitCount(1);

    pipeline.clickHouse().execute("OPTIMIZE TABLE " + expiring.table().storage().sql() + " FINAL");

    assertThat(expiring.table().rows("_id")).containsExactly("2");
  }

  @Test
  void columnsTakeTheirFieldAndTypeFromTheRoute() {
    shaped.insert(
        "{_id: 1, address: {city: 'Oslo'}, at: ISODate('2024-03-01T00:00:00Z'), tier: 'gold'}");

    shaped.table().awaitRows("town, day, tier", "Oslo|2024-03-01|gold");

    assertThat(shaped.table().typeOf("day")).isEqualTo("Date");
    assertThat(shaped.table().typeOf("tier")).isEqualTo("LowCardinality(String)");
  }

  @Test
  void logsStayInTheUsersTableWithItsDefaultsAndZone() {
    String columns = "_id, device_id, url, remark, user_id, create_date, sync_time > now() - 3600";
    String first = HEX + "|d1|/a||NULL|2024-03-02 00:30:00|1";
    accessLogs.table().awaitRows(columns, first);

    accessLogs.delete("{}");
    accessLogs.insert("{_id: 'later', device_id: 'd2', url: '/b', user_id: 'u1'}");

    accessLogs.table().awaitRows(columns, first, "later|d2|/b||u1|NULL|1");
  }

  @Test
  void plainMergeTreeTakesAnObjectIdAsAFixedString() {
    plain.insert("{_id: ObjectId('" + HEX + "'), n: 5}");

    plain.table().awaitRows("_id, n", HEX + "|5");
    assertThat(pipeline.start("replay", plain.table().routedName()).awaitExit(1).output())
        .contains("would repeat them");
  }

  @Test
  void tableVersionedByAFieldOfTheDocumentGetsThatField() {
    byTime.insert("{_id: 1, status: 'new', updated_at: {$date: 1000}}");
    byTime.table().awaitIds("1");

    byTime.set(1, "{status: 'paid', updated_at: {$date: 2000}}");

    byTime
        .table()
        .with("FINAL")
        .awaitRows("_id, status, toUnixTimestamp64Milli(updated_at)", "1|paid|2000");
  }

  @Test
  void tableWithAVersionAndADeleteMarkerFollowsDeletes() {
    Table merged = versioned.table().with("FINAL");
    versioned.insert("{_id: 1, status: 'new'}", "{_id: 2, status: 'new'}");
    merged.awaitIds("1", "2");

    versioned.set(1, "{status: 'paid'}");
    versioned.delete(2);

    merged.awaitRows("_id, status", "1|paid");
  }

  @Test
  void valueThatDoesNotFitIsNeverWrappedOrCutAndIsCounted() {
    narrow.insert(
        "{_id: 1, qty: 255, code: 'abcd', day: ISODate('2024-03-01T00:00:00Z'), price: 7}",
        "{_id: 2, qty: 300, code: 'abcde', day: ISODate('2500-01-01T00:00:00Z'), price: 5000000000, stray: 1}");

    narrow
        .table()
        .awaitRows(
            "_id, qty, hex(code), day, price",
            "1|255|61626364|2024-03-01|7",
            "2|0|00000000|1970-01-01|0");

    pipeline.awaitStatus(
        "the misfits",
        status -> {
          assertThat(
                  Stream.of("qty", "code", "day", "price")
                      .map(field -> status.misfits(narrow, field)))
              .as("%s", status)
              .containsOnly(1L);
          assertThat(status.of(narrow).toString()).contains("stray");
        });
  }

  @Test
  void tableThatCannotMarkADeleteIsRefusedWithBothWaysOut() {
    try (Pipeline other = new Pipeline("nodeletes")) {
      Source orders = other.source("orders").insert("{_id: 1}");
      orders.table().create("(_id String) ENGINE = MergeTree ORDER BY _id");
      other.file().route(orders);

      Job run = other.run();

      other.awaitOutput(run, orders.table().routedName(), "deletes: ignore", "ReplacingMergeTree");
      other.source(Pipeline.PULSE).awaitLoaded();
      assertThat(orders.table().count()).isZero();
    }
  }

  @Test
  void verifyFindsDamageUnderEachOption() {
    damagedExpiring.insert(
        "{_id: 1, at: ISODate('2001-01-01T00:00:00Z')}",
        "{_id: 2, at: {$date: " + System.currentTimeMillis() + "}}");
    damagedShaped.insert(
        "{_id: 1, address: {city: 'Oslo'}, at: ISODate('2024-03-01T00:00:00Z'), tier: 'gold'}");
    damagedPlain.insert("{_id: ObjectId('" + HEX + "'), n: 5}");
    damagedVersioned.insert("{_id: 2, status: 'new'}").delete(2);
    damagedExpiring.table().whereId(2).awaitCount(1);
    damagedShaped.table().awaitIds("1");
    damagedPlain.table().awaitIds(HEX);
    damagedVersioned.table().with("WHERE gone = 1").awaitRows("uniqExact(_id)", "1");
    accessLogs.table().whereId(HEX).awaitCount(1);

    damagedExpiring.table().storage().alter("DELETE WHERE _id = '2'");
    damagedShaped.table().storage().alter("UPDATE town = 'Rome' WHERE 1");
    damagedPlain.table().alter("UPDATE n = 6 WHERE 1");
    damagedVersioned.table().alter("DELETE WHERE _id = '2' AND gone = 1");
    pipeline
        .clickHouse()
        .execute(
            "INSERT INTO %s VALUES ('2', 'new', 1, 0)".formatted(damagedVersioned.table().sql()));

    assertThat(pipeline.start("verify").awaitExit(1).output().replaceAll(" +", " "))
        .contains(
            "missing _id 2 (number)",
            "differing _id 1 (number), in address.city",
            "differing _id " + HEX,
            "extra _id 2",
            "4 difference(s)");
    undoTheDamage();
  }

  private void undoTheDamage() {
    damagedExpiring.set(2, "{n: 1}");
    damagedExpiring.table().whereId(2).awaitCount(1);
    damagedShaped.table().storage().alter("UPDATE town = 'Oslo' WHERE 1");
    damagedPlain.table().alter("UPDATE n = 5 WHERE 1");
    damagedVersioned.table().alter("DELETE WHERE _id = '2'");
  }
}
