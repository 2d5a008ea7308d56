package io.millrace.system.rows;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.load.row.Event;
import io.millrace.schemas.RandomDocuments;
import io.millrace.system.checker.Comparison;
import io.millrace.system.servers.StandaloneClickHouse;
import java.nio.file.Path;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** What load's rows and DDL do on the real server, without the jobs around them. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class RowsTest {
  private final List<Loading> loadings = new ArrayList<>();
  private StandaloneClickHouse server;

  @BeforeAll
  void start(@TempDir Path dir) {
    server = StandaloneClickHouse.start(dir, ZoneId.of("America/St_Johns"));
  }

  @AfterAll
  void stop() {
    server.close();
  }

  private Table table(String name) {
    return new Table(server.url(), name, "");
  }

  private Loading loading(String collection, Table table, String behavior, String... options) {
    Loading loading = new Loading(collection, table, behavior, options);
    loadings.add(loading);
    return loading;
  }

  private Loading loading(Table table, String... options) {
    return loading("shop.things", table, "evolve", options);
  }

  @AfterEach
  void close() {
    loadings.forEach(Loading::close);
    loadings.clear();
  }

  private List<String> differences(Map<String, List<BsonDocument>> documents, Table table) {
    return Comparison.differencesByValue(
        documents, table.run("SELECT * FROM %s FORMAT RowBinaryWithNamesAndTypes"));
  }

  LongStream seeds() {
    return LongStream.range(0, Long.getLong("millrace.seeds", 9));
  }

  /** By seed: one collection, a frozen table, or two collections that disagree about types. */
  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void randomDocumentsComeBackValueForValue(long seed) {
    Table table = table("random" + seed);
    Map<String, List<BsonDocument>> loaded = new HashMap<>();
    List<Runnable> steps = new ArrayList<>();
    for (int source = 0; source < (seed % 3 == 2 ? 2 : 1); source++) {
      String collection = "shop.c" + source;
      Loading loading = loading(collection, table, seed % 3 == 1 ? "ignore" : "evolve");
      RandomDocuments random = new RandomDocuments(2 * seed + source);
      List<BsonDocument> all = loaded.computeIfAbsent(collection, unused -> new ArrayList<>());
      steps.add(
          () -> {
            List<BsonDocument> more =
                IntStream.rangeClosed(all.size(), 3 * all.size() + 2)
                    .mapToObj(id -> random.next().append("_id", new BsonInt32(id)))
                    .toList();
            loading.load(more);
            all.addAll(more);
          });
    }

    for (int round = 0; round < 5; round++) {
      steps.forEach(Runnable::run);
    }

    assertThat(differences(loaded, table)).isEmpty();
    table.storage().run("OPTIMIZE TABLE %s FINAL");
    assertThat(differences(loaded, table)).as("once merged").isEmpty();
  }

  @Test
  void subtasksThatEvolveATableAtOnceLoseNoColumn() {
    Table table = table("raced");
    List<String> sizes = List.of("1", "5000000000", "2.5", "7");
    Map<String, List<BsonDocument>> documents = new HashMap<>();
    List<CompletableFuture<?>> subtasks = new ArrayList<>();
    for (int i = 0; i < 8; i++) {
      List<BsonDocument> own =
          List.of(
              BsonDocument.parse(
                  "{_id: 1, own%d: 1, box: {size: %s, in%d: [1]}}"
                      .formatted(i, sizes.get(i % 4), i)));
      documents.put("shop.c" + i, own);
      Loading loading = loading("shop.c" + i, table, "evolve");
      subtasks.add(
          CompletableFuture.runAsync(() -> loading.load(own), work -> new Thread(work).start()));
    }

    subtasks.forEach(CompletableFuture::join);

    assertThat(differences(documents, table)).isEmpty();
    assertThat(table.rows("sum(box.size), countIf(_extra != '')")).containsExactly("10000000021|0");
  }

  @Test
  void batchEncodedBeforeAnotherSubtaskEvolvedTheTableKeepsItsValues() {
    Table table = table("stale");
    Loading behind = loading(table).load("{_id: 1, n: 1, items: [{a: 1, b: 2}]}");
    loading(table).load("{_id: 2, late: true, n: 0.5, items: [{c: 'x', a: NumberDecimal('1.5')}]}");

    behind.insert(
        List.of(behind.event(BsonDocument.parse("{_id: 3, n: 3, items: [{a: 3, b: 4}]}"))));

    assertThat(table.rows("_id, n, late, items, _extra"))
        .containsExactlyInAnyOrder(
            "1|1|NULL|[(1,2,NULL)]|", "2|0.5|true|[(1.5,NULL,'x')]|", "3|3|NULL|[(3,4,NULL)]|");
  }

  @Test
  void batchForATableThatWasMadeAgainIsRefused() {
    Table table = table("remade");
    Loading stale = loading(table).load("{_id: 1, n: 1}");
    table.storage().run("DROP TABLE %s SYNC");
    loading(table).load("{_id: 2, n: 2}");

    assertThatThrownBy(() -> stale.insert(List.of(stale.tombstone(2))))
        .hasMessageContaining("NO_SUCH_COLUMN");
    assertThat(table.rows("_id")).containsExactly("2");
  }

  @Test
  void recordThatBreaksOffAnywhereLeavesNoTraceInItsBatch() {
    Table table = table("damaged");
    String fields =
        "text: 'abc', items: [{tags: ['x', 'y'], n: 1}, {tags: []}], by: {'2025-01-01': 2.5}}";
    List<BsonDocument> sound =
        IntStream.range(0, 40)
            .mapToObj(id -> BsonDocument.parse("{_id: " + id + ", " + fields))
            .toList();
    Loading loading = loading(table).evolve(sound);
    List<Event> events = new ArrayList<>();
    for (int i = 0; i < sound.size(); i++) {
      int cut = i + 2;
      events.add(
          loading.event(
              BsonDocument.parse("{_id: -1, " + fields),
              value -> Arrays.copyOf(value, value.length - cut)));
      events.add(loading.event(sound.get(i)));
    }

    loading.insert(events);

    assertThat(differences(Map.of("shop.things", sound), table)).isEmpty();
  }

  @Test
  void arrayThatWouldSwellInAWideColumnGoesToExtraWhole() {
    Table table = table("swollen");
    String wide =
        IntStream.range(0, 50)
            .mapToObj(i -> "field" + i + ": NumberDecimal('1')")
            .collect(joining(", "));

    loading(table)
        .load("{_id: 1, v: [{" + wide + "}]}")
        .load("{_id: 2, v: [" + "null, ".repeat(100_000) + "null]}");

    assertThat(table.rows("_id, length(v), JSONLength(_extra, 'v')"))
        .containsExactlyInAnyOrder("1|1|0", "2|0|100001");
  }

  @Test
  void columnThatTheServerWillNotWidenKeepsItsMisfitsAndTheOthersGrow() {
    Table table = table("pinned");
    Loading loading =
        loading(table, "order-by: [box.size]").load("{_id: 1, box: {size: 1}, n: 1, m: 1}");
    table.storage().run("ALTER TABLE %s ADD CONSTRAINT by_hand CHECK bitAnd(ifNull(n, 0), 0) = 0");
    table.storage().run("ALTER TABLE %s ADD COLUMN low Int32 MATERIALIZED bitAnd(ifNull(n, 0), 1)");

    loading.load("{_id: 2, box: {size: 2.5, label: 'x'}, n: 2.5, m: 2.5}");

    assertThat(
            table
                .with("WHERE _id = '2'")
                .rows(
                    "box.size, n, m, JSONExtractKeys(_extra), JSONExtractString(_extra, 'box', 'label')"))
        .containsExactly("NULL|NULL|2.5|['box','n']|x");
  }

  @Test
  void movedRowIsRetiredWhateverOrderItsChangesAreStoredIn() {
    Table table = table("moving");
    Loading loading =
        loading(table, "order-by: [status, lower(address.city)]", "partition-by: (status, n % 2)");
    List<BsonDocument> states =
        Stream.of("new", "paid", "new", "shipped", "shipped")
            .map(
                status ->
                    BsonDocument.parse(
                        "{_id: 1, n: 1, address: {city: 'Oslo'}, status: '" + status + "'}"))
            .toList();
    List<Event> events = states.stream().map(loading.evolve(states)::event).toList();

    for (int index : new int[] {0, 2, 1, 4, 3, 0, 1, 2}) {
      loading.insert(List.of(events.get(index)));
      assertThat(table.rows("_id")).as("after change %d", index).containsExactly("1");
    }

    assertThat(table.rows("status")).containsExactly("shipped");
    loading.insert(List.of(loading.tombstone(1))).insert(events);
    assertThat(table.rows("_id")).isEmpty();
  }

  @Test
  void ttlSparesRowsWithNoDateOrAFarOneAndRevivesNoOlderRow() {
    Table table = table("expiring");
    String future = "ISODate('2100-01-01T00:00:00Z')";
    Loading loading = loading(table, "ttl: at + INTERVAL 30 DAY");
    loading.load(
        "{_id: 1}",
        "{_id: 2, at: ISODate('2137-01-01T00:00:00Z')}",
        "{_id: 3, at: " + future + "}",
        "{_id: 4, at: " + future + "}",
        "{_id: 5, at: ISODate('9999-12-31T00:00:00Z')}");

    loading.load(
        "{_id: 3, at: ISODate('2001-01-01T00:00:00Z')}",
        "{_id: 6, at: ISODate('1960-01-01T00:00:00Z')}");
    loading.insert(List.of(loading.tombstone(4)));
    table.storage().run("OPTIMIZE TABLE %s FINAL");

    assertThat(table.rows("_id")).containsExactlyInAnyOrder("1", "2", "5");
  }

  @Test
  void ttlWithAConditionRevivesNoRowThatDidNotMeetIt() {
    Table table = table("conditional");
    String old = "at: ISODate('2001-01-01T00:00:00Z')";
    loading(table, "ttl: at + INTERVAL 1 DAY DELETE WHERE status = 'done'")
        .load("{_id: 1, status: 'open', " + old + "}", "{_id: 2, status: 'open', " + old + "}")
        .load("{_id: 1, status: 'done', " + old + "}");
    table.storage().run("OPTIMIZE TABLE %s FINAL");
    assertThat(table.rows("_id, status")).containsExactly("2|open");
  }

  @Test
  void keyThatWouldFailOnADeleteIsRefusedBeforeAnyRowIsLoaded() {
    String columns = "columns: {day: {type: String}}";
    String document = "{_id: '65a1b2c3d4e5f60718293a4b', day: '2024-03-01'}";
    assertThatThrownBy(
            () ->
                loading(table("parsed"), columns, "partition-by: toYYYYMM(toDate(day))")
                    .load(document))
        .hasMessageContainingAll("the row of a delete", "toDateOrNull");
    Table table = table("parsed");
    Loading loading =
        loading(table, columns, "partition-by: toYYYYMM(toDateOrNull(day))")
            .load("{_id: 1, day: '2024-03-01'}", document);
    loading.insert(List.of(loading.tombstone(1)));
    assertThat(table.rows("day")).containsExactly("2024-03-01");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "order-by: toInt32(zip)|the row of a delete",
        "ttl: _changed_at + INTERVAL 1 DAY DELETE WHERE _deleted = 1|reads _deleted",
        "partition-by: intDiv(_version, 1000)|reads _version"
      })
  void keyUnderWhichADeleteCannotWorkIsRefused(String option, String why) {
    assertThatThrownBy(
            () ->
                loading(table("refused"), "columns: {zip: {type: String}}", option)
                    .load("{_id: 1, zip: '9000'}"))
        .hasMessageContaining(why);
  }

  @Test
  void keyMayParseTheIdSinceADeleteHasOne() {
    Table table = table("parsed_id");
    Loading loading =
        loading(table, "columns: {n: {from: _id, type: String}}", "order-by: toInt32(n)")
            .load("{_id: 1}", "{_id: 2}");
    loading.insert(List.of(loading.tombstone(1)));
    assertThat(table.rows("n")).containsExactly("2");
  }

  @Test
  void usersTableSortedByAFieldFollowsMovesAndDeletes() {
    Table table =
        table("own")
            .create(
                "(id UInt32, status String, v UInt64, gone UInt8) ENGINE = ReplacingMergeTree(v, gone) ORDER BY (status, id)");
    Loading loading = loading(table, "columns: {id: {from: _id}}");

    loading
        .load("{_id: 1, status: 'new'}", "{_id: 2, status: 'new'}")
        .load("{_id: 1, status: 'paid'}");
    loading.insert(List.of(loading.tombstone(2)));

    assertThat(table.with("FINAL").rows("id, status")).containsExactly("1|paid");
  }

  @Test
  void usersTableGetsItsDefaultsAndItsNestedColumns() {
    Table table =
        table("defaults")
            .create(
                "(_id String, tier String DEFAULT 'basic', seen Nullable(Int32) DEFAULT 7, items Nested(sku String, qty UInt8), twice Int64 MATERIALIZED 2 * length(tier)) ENGINE = MergeTree ORDER BY _id");
    Loading loading = loading(table, "deletes: ignore");

    loading.load(
        "{_id: 1, tier: 'gold', items: [{sku: 'a', qty: 2}, {sku: 'b', qty: 3}], stray: 1}",
        "{_id: 2}");

    assertThat(table.rows("_id, tier, seen, items.sku, items.qty, twice"))
        .containsExactlyInAnyOrder("1|gold|7|['a','b']|[2,3]|8", "2|basic|7|[]|[]|10");
    assertThat(loading.misfits).containsExactly("stray");
  }

  /** Each line is a type, a value, what the column shows, and whether the value is in _extra. */
  @Test
  void declaredTypesHoldTheirWholeRangeAndNothingPastIt() {
    List<String[]> cases =
        """
        Nullable(Int8) | -128 | -128 | 0
        Nullable(Int8) | -129 | NULL | 1
        Nullable(Int8) | 127 | 127 | 0
        Nullable(Int8) | 128 | NULL | 1
        UInt8 | 255 | 255 | 0
        UInt8 | 256 | 0 | 1
        UInt8 | -1 | 0 | 1
        UInt8 | true | 1 | 0
        UInt64 | NumberDecimal('18446744073709551615') | 18446744073709551615 | 0
        UInt64 | NumberDecimal('18446744073709551616') | 0 | 1
        Int256 | -5 | -5 | 0
        Nullable(Int32) | 3.0 | 3 | 0
        Nullable(Int32) | 2.5 | NULL | 1
        Nullable(Int32) | '3' | NULL | 1
        Float32 | 0.5 | 0.5 | 0
        Float32 | 0.1 | 0.1 | 1
        Nullable(Float32) | 1e39 | NULL | 1
        Decimal(4, 2) | 99.99 | 99.99 | 0
        Decimal(4, 2) | -1.005 | -1 | 1
        Nullable(Decimal(4, 2)) | 99.995 | NULL | 1
        Decimal64(3) | 7 | 7 | 0
        Decimal(50, 2) | NumberDecimal('-12.5') | -12.5 | 0
        Date | ISODate('2024-02-29T18:15:00Z') | 2024-03-01 | 0
        Date | ISODate('2024-02-29T18:14:59Z') | 2024-02-29 | 1
        Date | ISODate('2149-06-07T12:00:00Z') | 2149-06-06 | 1
        Date32 | ISODate('1899-01-01T00:00:00Z') | 1900-01-01 | 1
        DateTime('UTC') | ISODate('2106-02-07T06:28:15Z') | 2106-02-07 06:28:15 | 0
        DateTime('UTC') | ISODate('2106-02-07T06:28:16Z') | 2106-02-07 06:28:15 | 1
        DateTime('UTC') | {$date: -1000} | 1970-01-01 00:00:00 | 1
        DateTime64(1, 'UTC') | {$date: 150} | 1970-01-01 00:00:00.1 | 1
        DateTime64(9, 'UTC') | {$date: 1} | 1970-01-01 00:00:00.001000000 | 0
        DateTime64(9, 'UTC') | ISODate('2300-01-01T00:00:00Z') | 2262-04-11 23:47:16.854000000 | 1
        Nullable(FixedString(2)) | 'ab' | ab | 0
        Nullable(FixedString(2)) | 'äb' | NULL | 1
        UUID | UUID('73ffd264-44b3-4c69-90e8-e7d1dfc035d4') | 73ffd264-44b3-4c69-90e8-e7d1dfc035d4 | 0
        Nullable(UUID) | 'none' | NULL | 1
        Enum8('a, b' = -1, 'c=' = 5) | 'c=' | c= | 0
        Enum8('a, b' = -1, 'c=' = 5) | 'd' | a, b | 1
        IPv4 | '192.0.2.1' | 192.0.2.1 | 0
        Nullable(IPv4) | 'localhost' | NULL | 1
        IPv6 | '2001:db8::1' | 2001:db8::1 | 0
        IPv6 | '192.0.2.1' | ::ffff:192.0.2.1 | 0
        Nullable(IPv6) | 'a:b' | NULL | 1
        LowCardinality(Nullable(String)) | 12.50 | 12.5 | 0
        String | {b: [1, 2], a: 'x'} | {"a":"x","b":[1,2]} | 0
        Array(LowCardinality(String)) | ['x'] | ['x'] | 0
        Array(UInt8) | [1, null] | [1,0] | 1
        Map(LowCardinality(String), UInt8) | {k: 1} | {'k':1} | 0
        Tuple(a UInt8, b String) | {b: 'x', c: 1} | (0,'x') | 1
        Tuple(UInt8, String) | [1, 'x'] | (0,'') | 1
        """
            .lines()
            .map(line -> line.split(" \\| ", -1))
            .toList();
    Table table = table("declared");
    Function<String, String> each =
        format ->
            IntStream.range(0, cases.size())
                .mapToObj(
                    i ->
                        format
                            .replace("#", "c" + i)
                            .replace("TYPE", cases.get(i)[0])
                            .replace("VALUE", cases.get(i)[1]))
                .collect(joining(", "));

    loading(table, "columns: {" + each.apply("#: {type: \"TYPE\"}") + "}")
        .load("{_id: 1, " + each.apply("#: VALUE") + "}");

    String[] cells = table.rows(each.apply("#, JSONHas(_extra, '#')")).get(0).split("\\|", -1);
    assertThat(
            IntStream.range(0, cases.size())
                .mapToObj(
                    i ->
                        String.join(
                            " | ",
                            cases.get(i)[0],
                            cases.get(i)[1],
                            cells[2 * i],
                            cells[2 * i + 1])))
        .containsExactlyElementsOf(cases.stream().map(line -> String.join(" | ", line)).toList());
  }
}
