package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.system.harness.Arrival;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Table;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The query that an analyst would write first gives MongoDB's answer, with no route options. */
class AnswersIT {
  private static final String BINARY_ID = "BinData(3, 'ASNFZ4mrze/+3LqYdlQyEA==')";

  /** Ids from {@link #START} up to this fill five granules. */
  private static final int END = 12_000;

  private static final int START = -24_000;

  @AutoClose private final Pipeline pipeline = new Pipeline("answers");

  @BeforeAll
  void start() {
    pipeline.runAround(this::fill);
  }

  private void fill(Arrival arrival) {
    Function<String, Source> source = name -> pipeline.source(name, arrival);
    source
        .apply("lines")
        .insert(
            "{_id: 1, price: NumberDecimal('42.4'), qty: 35, discount: NumberDecimal('0.15')}",
            "{_id: 2, price: NumberDecimal('-1000000.5'), qty: 1, discount: NumberDecimal('0'), wei: NumberDecimal('0.000000000000000001')}");
    source.apply("users").insert(1, 121, id -> "{_id: " + id + "}");
    source
        .apply("visits")
        .insert(
            0,
            50,
            id ->
                "{_id: ObjectId('%024x'), user_id: %d, legacy_id: %2$d.0, device: %s}"
                    .formatted(id, 95 + id % 10, BINARY_ID));
    int first = arrival == Arrival.SNAPSHOT ? START : END - 10;
    source
        .apply("many")
        .insert(first, END, id -> "{_id: NumberLong(" + (5_000_000_000L + id) + ")}");
    source.apply("days").insert(first, END, id -> "{_id: {$date: " + id * 3_600_000L + "}}");
    source
        .apply("halves")
        .insert("{_id: 2}", "{_id: 10}", "{_id: 0.1}", "{_id: NumberDecimal('19.99')}");
    source
        .apply("sales")
        .insert(
            0,
            12,
            id ->
                "{_id: {shop: %d, day: {$date: %d}}, total: 5}"
                    .formatted(id % 3, id * 86_400_000L));
    source.apply("devices").insert("{_id: " + BINARY_ID + ", model: 'x'}");
    source
        .apply("events")
        .insert(
            0,
            10_000,
            id -> "{_id: %d, meta: %s}".formatted(id, id < 6000 ? "[]" : "{source: 'web'}"));
    oneByOne(
        source.apply("shifts"),
        10,
        id -> "{_id: %d, hours: %s}".formatted(id, id < 6 ? "''" : "2"));
    source.apply("shifts").insert(10, 1000, id -> "{_id: " + id + ", hours: 2}");
    source
        .apply("unlucky")
        .insert(0, END, id -> "{_id: %d, n: %s}".formatted(id, id < 4500 ? "'none'" : "1"));
    oneByOne(
        source.apply("products"),
        10,
        id ->
            "{_id: %d, type: %s}".formatted(id, id < 7 ? "'accessory'" : "['accessory', 'case']"));
    oneByOne(
        source.apply("regions"),
        4,
        id ->
            "{_id: %d, coordinates: %s}"
                .formatted(id, id < 2 ? "[[[1.5, 2], [3, 4]]]" : "[[[[5, 6]]], [[[7, 8]]]]"));
    source
        .apply("refunds")
        .insert(
            0,
            100,
            id -> "{_id: %d%s}".formatted(id, id < 3 ? ", refund: {amount: 5, items: ['a']}" : ""));
    source
        .apply("vectors")
        .insert(
            "{_id: 1, v: [3.0, 4.0], w: [1, 2], items: [{qty: 2}, {qty: 3}]}",
            "{_id: 2, v: [4.0, -3.0], w: [3, null]}");
    source
        .apply("homes")
        .insert(
            0, 10, id -> "{_id: %d, address: %s}".formatted(id, id == 9 ? "12" : "'Mill Lane'"));
    oneByOne(source.apply("votes"), 100, id -> "{_id: %d, by: {'u %d': true}}".formatted(id, id));
    source
        .apply("secrets")
        .insert("{_id: 1, card: BinData(6, 'YWJj'), vector: BinData(9, 'JwA=')}");
  }

  private static void oneByOne(Source source, int count, IntFunction<String> document) {
    IntStream.range(0, count).forEach(id -> source.insert(document.apply(id)));
  }

  private Table table(String name, Arrival arrival) {
    return pipeline.source(name, arrival).table();
  }

  /** Each line is a collection, what follows its name, what is selected, and the rows. */
  @ParameterizedTest
  @EnumSource
  void firstQueryIsRight(Arrival arrival) {
    """
    lines    ; WHERE _id = 1 ; price * qty * (1 - discount), price / discount, price * price * price * discount ; 1261.4|282.666666666666|11433.7536
    lines    ; WHERE _id = 2 ; price * price * price * price, wei, _extra ; 1000002000001500000500000.0625|0.000000000000000001|
    users    ; ; max(_id), sum(_id) ; 120|7260
    users    ; WHERE _id = 7 OR _id = '8' OR _id IN ('9') ; _id ; 7 8 9
    many     ; ; max(_id) ; 5000011999
    days     ; WHERE _id >= '1971-05-15 23:00:00' ; toUnixTimestamp(_id) ; 43196400
    halves   ; WHERE _id > 3 OR _id = 0.1 ; _id ; 0.1 10 19.99
    sales    ; GROUP BY _id.shop ; _id.shop, sum(total), toDate(min(_id.day)) ; 0|20|1970-01-01 1|20|1970-01-02 2|20|1970-01-03
    events   ; WHERE meta.source = 'web' ; count() ; 4000
    shifts   ; ; sum(hours) ; 1988
    unlucky  ; ; sum(n) ; 7500
    products ; ; countIf(has(type, 'accessory')), countIf(has(type, 'case')) ; 10|3
    regions  ; WHERE _id IN (0, 3) ; coordinates ; [[[[1.5,2],[3,4]]]] [[[[5,6]]],[[[7,8]]]]
    refunds  ; ; count(refund.amount), countIf(refund IS DISTINCT FROM defaultValueOfArgumentType(refund)) ; 3|3
    vectors  ; ; cosineDistance(v, [3.0, 4.0]), L2Norm(v), w, arraySum(items.qty) ; 0|5|[1,2]|5 1|5|[3,NULL]|0
    homes    ; ; countIf(address IS NULL), countIf(address = '12'), countIf(_extra != '') ; 0|1|1
    votes    ; ; any(toTypeName(by)) LIKE 'Map%', count(by['u 99']), countIf(_extra != '') ; 1|1|0
    secrets  ; ; card, hex(vector), _extra ; abc|2700|
    """
        .lines()
        .map(line -> line.split("\\s*;\\s*", -1))
        .forEach(
            it -> {
              table(it[0], arrival).with(it[1]).awaitRows(it[2], it[3].split(" ", -1));
              pipeline.source(it[0], arrival).awaitLoaded();
            });
  }

  @ParameterizedTest
  @EnumSource
  void idJoinsWithItsReferences(Arrival arrival) {
    for (String[] join :
        new String[][] {{"users", "user_id"}, {"users", "legacy_id"}, {"devices", "device"}}) {
      table("visits", arrival)
          .with(
              "AS v JOIN %s AS t ON v.%s = t._id".formatted(table(join[0], arrival).sql(), join[1]))
          .awaitCount(50);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "unlucky, 12000, 2345, 1",
    "many, 36000, 5000002345, 1",
    "many, 36000, '''5000002345''', 1",
    // Under FINAL, a skip index also reads the granule on each side.
    "days, 36000, '''1969-01-01 00:00:00''', 3"
  })
  void lookUpByATypedIdUsesAnIndex(String collection, int rows, String id, int granules) {
    Table table = table(collection, Arrival.SNAPSHOT);
    table.awaitCount(rows);
    pipeline.clickHouse().execute("OPTIMIZE TABLE " + table.storage().sql() + " FINAL");

    String estimate =
        pipeline
            .clickHouse()
            .value("EXPLAIN ESTIMATE SELECT * FROM %s WHERE _id = %s".formatted(table.sql(), id));

    assertThat(table.with("WHERE _id = " + id).count()).isOne();
    assertThat(estimate).as("database, table, parts, rows, marks").endsWith("|" + granules);
  }

  @Test
  void refusalOfANullableTupleIsWhyASubDocumentIsNotOne() {
    assertThatThrownBy(
            () ->
                pipeline
                    .table("copy")
                    .create("(refund Nullable(Tuple(amount Int32))) ENGINE = Memory"))
        .hasMessageContaining("Nullable Tuple");
  }

  @Test
  void checkAndStatusNameAFieldWhoseMisfitsChangeAnswers() {
    Source unlucky = pipeline.source("unlucky", Arrival.SNAPSHOT);
    Pattern line =
        Pattern.compile(
            "3[4-9]% of n is not a number, and reads as NULL|4[01]% of n is not a number, and reads as NULL");

    pipeline.awaitStatus(
        "the share",
        status ->
            assertThat(status.of(unlucky).path("warnings").toString())
                .containsPattern(line)
                .contains("Nullable(String)"));
    Job check = pipeline.start("check");
    check.awaitExit(0);

    assertThat(check.output()).containsPattern(line).doesNotContain("of hours", "of type");
  }
}
