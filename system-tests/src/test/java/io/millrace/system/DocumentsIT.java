package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Arrival;
import io.millrace.system.harness.ClickHouse;
import io.millrace.system.harness.Event;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Source;
import io.millrace.system.servers.StandaloneClickHouse;
import java.time.Instant;
import java.time.ZoneId;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Awkward ids, values and field names, by snapshot and by stream. Nothing runs in UTC. */
class DocumentsIT {
  private static final String HEX = "65a1b2c3d4e5f60718293a4b";
  private static final String DASHED = "73ffd264-44b3-4c69-90e8-e7d1dfc035d4";
  private static final String ODD_FIELDS =
      """
      'unit-price': 1, unit_price: 2, 'unit price': 3, '3d': 4, 'größe': 5, '名称': 6, '$ref': 7,
      '': 8, 'back`tick': 9, _version: 10, _extra: 11, 'a.b': 12, a: {b: 13}, a_x002E_b: 14,
      'null': 15, "it's": 16, 'back\\\\slash': 17
      """;

  @AutoClose
  private final StandaloneClickHouse server =
      StandaloneClickHouse.start(Project.newFolder("clickhouse"), ZoneId.of("America/St_Johns"));

  private final Pipeline pipeline = new Pipeline("documents", new ClickHouse(server.url()));

  @BeforeAll
  void start() {
    pipeline.runAround(this::fill);
  }

  /** Judges what the tests have made of the collections too. Closes while the server is up. */
  @AfterAll
  void verifyTakesEveryOneOfTheseForEqual() {
    try (pipeline) {
      for (String name : pipeline.source(Pipeline.PULSE).database().listCollectionNames()) {
        Source source = pipeline.source(name);
        source.table().awaitCount(source.driver().countDocuments());
      }
      pipeline.start("verify").awaitExit(0);
    }
  }

  private void fill(Arrival arrival) {
    insertValues(
        pipeline.source("ids", arrival),
        "_id",
        "7",
        "'7'",
        "ObjectId('" + HEX + "')",
        "'" + HEX + "'",
        "{a: 1, b: 2}",
        "{b: 2, a: 1}",
        "null",
        "''",
        "2.5",
        "'2.5'",
        "UUID('" + DASHED + "')",
        "'" + DASHED + "'",
        "true",
        "{$date: 0}",
        "BinData(0, 'AQI=')",
        "{$minKey: 1}",
        "{$maxKey: 1}");
    pipeline.source("nines", arrival).insert("{_id: 9, kind: 'int'}");
    insertValues(
        pipeline.source("sizes", arrival),
        "size",
        "3",
        "5000000000",
        "3.5",
        "'large'",
        "[3]",
        "{w: 3}",
        "null");
    pipeline.source("sizes", arrival).insert("{_id: 7}");
    insertValues(pipeline.source("longs", arrival), "n", "1", "9007199254740993", "0.5");
    insertValues(
        pipeline.source("arrays", arrival),
        "v",
        "[1, null, 2]",
        "[null]",
        "[]",
        "[[], [4]]",
        "[1, 'x']",
        "[{a: 1}, {b: 2}, {}]");
    insertValues(
        pipeline.source("doubles", arrival),
        "x",
        Stream.of("NaN", "Infinity", "-Infinity", "-0.0", "4e25")
            .map(text -> "{$numberDouble: '" + text + "'}")
            .toArray(String[]::new));
    insertValues(
        pipeline.source("decimals", arrival),
        "x",
        Stream.of("19.99", "-0.00", "NaN", "1E+6000", "1.234567890123456789012345678901234")
            .map(text -> "NumberDecimal('" + text + "')")
            .toArray(String[]::new));
    insertValues(
        pipeline.source("dates", arrival),
        "at",
        Stream.concat(
                Stream.of("2024", "0001", "1899", "2300", "9999", "+20000")
                    .map(year -> Instant.parse(year + "-06-01T12:00:00.123Z").toEpochMilli()),
                Stream.of(Long.MIN_VALUE, Long.MAX_VALUE))
            .map(millis -> "{$date: {$numberLong: '" + millis + "'}}")
            .toArray(String[]::new));
    insertValues(
        pipeline.source("texts", arrival), "ref", "'one'", "'two'", "ObjectId('" + HEX + "')");
    pipeline
        .source("names", arrival)
        .insert("{_id: 1, " + ODD_FIELDS + ", inner: {" + ODD_FIELDS + "}}");
    pipeline
        .source("kinds", arrival)
        .insert(
            """
            {_id: 1, text: 'a', oid: ObjectId('%s'), uuid: UUID('%s'), regex: /^a/i, small: 1,
             big: NumberLong(1), real: 1.5, flag: true, money: NumberDecimal('1.50'),
             at: {$date: 1700000000123}, stamp: {$timestamp: {t: 1700000000, i: 0}},
             bytes: BinData(0, '//8='), least: {$minKey: 1}, address: {city: 'Oslo'},
             items: [{sku: 'a', qty: 2}, {sku: 'b', qty: 3}]}
            """
                .formatted(HEX, DASHED));
  }

  /** One document for each value. Unless the field is {@code _id}, their ids count from 0. */
  private static void insertValues(Source source, String field, String... values) {
    String key = field.equals("_id") ? "position" : "_id";
    source.insert(
        0, values.length, i -> "{" + key + ": " + i + ", " + field + ": " + values[i] + "}");
  }

  @Test
  void documentsTakeThePathTheirCollectionIsNamedFor() {
    pipeline.source("kinds", Arrival.SNAPSHOT).topic().awaitHistory("1", Event::op, "r");
    pipeline.source("kinds", Arrival.STREAM).topic().awaitHistory("1", Event::op, "c");
  }

  @ParameterizedTest
  @EnumSource
  void eachBsonTypeGetsItsColumnType(Arrival arrival) {
    Source kinds = pipeline.source("kinds", arrival);
    kinds.awaitLoaded();
    Map<String, String> types = new HashMap<>();
    kinds.table().columns().forEach(column -> types.put(column, kinds.table().typeOf(column)));

    assertThat(types)
        .containsEntry("text", "Nullable(String)")
        .containsEntry("oid", "Nullable(String)")
        .containsEntry("uuid", "Nullable(String)")
        .containsEntry("regex", "Nullable(String)")
        .containsEntry("bytes", "Nullable(String)")
        .containsEntry("least", "Nullable(String)")
        .containsEntry("small", "Nullable(Int32)")
        .containsEntry("big", "Nullable(Int64)")
        .containsEntry("real", "Nullable(Float64)")
        .containsEntry("flag", "Nullable(Bool)")
        .containsEntry("money", "Nullable(Decimal(76, 12))")
        .containsEntry("at", "Nullable(DateTime64(3, 'UTC'))")
        .containsEntry("stamp", "Nullable(DateTime('UTC'))")
        .containsKeys("_id", "_id_type", "_source", "_changed_at", "_extra")
        .doesNotContainKeys("_version", "_deleted");
    assertThat(kinds.table().rows("_extra = ''")).containsExactly("1");
  }

  @ParameterizedTest
  @EnumSource
  void nestedValuesAnswerPlainQueries(Arrival arrival) {
    pipeline
        .source("kinds", arrival)
        .table()
        .with("ARRAY JOIN items AS item")
        .awaitRows("address.city, item.sku, item.qty", "Oslo|a|2", "Oslo|b|3");
  }

  @ParameterizedTest
  @EnumSource
  void idsThatLookAlikeStayApart(Arrival arrival) {
    Source ids = pipeline.source("ids", arrival);
    ids.awaitLoaded();

    ids.delete("{position: {$in: [1, 2, 5, 7, 9, 11]}}");

    ids.awaitLoaded();
    ids.topic().awaitKeysOf(ids);
    assertThat(ids.table().with("WHERE position IN (0, 3, 8, 10)").rows("_id_type, _id"))
        .containsExactlyInAnyOrder(
            "number|7", "string|" + HEX, "number|{\"$numberDouble\": \"2.5\"}", "uuid|" + DASHED);
  }

  @ParameterizedTest
  @EnumSource
  void equalNumbersOfDifferentTypesAreOneId(Arrival arrival) {
    Source nines = pipeline.source("nines", arrival);
    nines.table().awaitRows("_id, kind", "9|int");

    nines.delete(9);
    nines.insert("{_id: NumberLong(9), kind: 'long'}");
    nines.table().awaitRows("_id, kind", "9|long");

    nines.delete(9);
    nines.insert("{_id: 9.0, kind: 'double'}");
    nines.table().awaitRows("_id, kind", "9|double");
    assertThat(nines.topic().events())
        .extracting(event -> event.idType() + " " + event.id())
        .containsOnly("number 9");
  }

  @ParameterizedTest
  @EnumSource
  void fieldOfManyTypesSumsItsNumbersAndKeepsTheRest(Arrival arrival) {
    Source sizes = pipeline.source("sizes", arrival);

    sizes.awaitLoaded();

    assertThat(sizes.table().rows("sum(size), count(size)")).containsExactly("5000000006.5|3");
    assertThat(sizes.table().with("WHERE _extra != ''").rows("_id, _extra"))
        .extracting(row -> row.replace(" ", ""))
        .containsExactlyInAnyOrder(
            "3|{\"size\":\"large\"}",
            "4|{\"size\":[{\"$numberInt\":\"3\"}]}",
            "5|{\"size\":{\"w\":{\"$numberInt\":\"3\"}}}");
  }

  @Test
  void columnWidensAsLargerNumbersArrive() {
    Source growing =
        pipeline.source("growing").insert("{_id: 1, size: 3, box: {sides: [{cm: 1}]}}");
    growing.awaitLoaded();
    assertThat(growing.table().typeOf("size")).isEqualTo("Nullable(Int32)");

    growing.insert("{_id: 2, size: 5000000000}", "{_id: 3, size: -9007199254740993}").awaitLoaded();
    assertThat(growing.table().typeOf("size")).isEqualTo("Nullable(Int64)");

    growing.insert("{_id: 4, size: 3.5, box: {sides: [{cm: 1.5, label: 'top'}]}}").awaitLoaded();
    assertThat(growing.table().typeOf("size")).isEqualTo("Nullable(Float64)");
    assertThat(growing.table().with("WHERE _extra = ''").rows("_id, size, box.sides.cm"))
        .containsExactlyInAnyOrder("1|3|[1]", "2|5000000000|[]", "4|3.5|[1.5]");
  }

  @ParameterizedTest
  @EnumSource
  void longBeyondWhatADoubleHoldsCanBeHadExactly(Arrival arrival) {
    Source longs = pipeline.source("longs", arrival);

    longs.awaitLoaded();

    assertThat(longs.table().whereId(1).rows("JSONExtractString(_extra, 'n', '$numberLong')"))
        .containsExactly("9007199254740993");
  }

  @ParameterizedTest
  @EnumSource
  void raggedArraysArriveWhole(Arrival arrival) {
    Source arrays = pipeline.source("arrays", arrival);

    arrays.awaitLoaded();

    assertThat(arrays.table().whereId(0).rows("v, _extra")).containsExactly("[1,NULL,2]|");
  }

  @ParameterizedTest
  @EnumSource
  void datesKeepTheirInstantOrAreClampedAndKeptInExtra(Arrival arrival) {
    Source dates = pipeline.source("dates", arrival);

    dates.awaitLoaded();

    assertThat(pipeline.clickHouse().value("SELECT timezone()")).isEqualTo("America/St_Johns");
    assertThat(dates.table().whereId(0).rows("at, _extra"))
        .containsExactly("2024-06-01 12:00:00.123|");
    assertThat(
            dates
                .table()
                .with("WHERE _id >= '5'")
                .rows("_id, at < '1901-01-01', at > '2299-01-01', _extra != ''"))
        .containsExactlyInAnyOrder("5|0|1|1", "6|1|0|1", "7|0|1|1");
  }

  @ParameterizedTest
  @EnumSource
  void specialDoublesStayInTheirColumn(Arrival arrival) {
    Source doubles = pipeline.source("doubles", arrival);

    doubles.awaitLoaded();

    assertThat(doubles.table().rows("_id, x, _extra"))
        .containsExactlyInAnyOrder("0|nan|", "1|inf|", "2|-inf|", "3|-0|", "4|4e25|");
  }

  @ParameterizedTest
  @EnumSource
  void decimalThatDoesNotFitGetsTheNearestValueAndKeepsItsOriginal(Arrival arrival) {
    Source decimals = pipeline.source("decimals", arrival);

    decimals.awaitLoaded();

    assertThat(decimals.table().rows("_id, x, JSONExtractString(_extra, 'x', '$numberDecimal')"))
        .containsExactlyInAnyOrder(
            "0|19.99|",
            "1|0|-0.00",
            "2|NULL|NaN",
            "3|NULL|1E+6000",
            "4|1.234567890123|1.234567890123456789012345678901234");
  }

  @ParameterizedTest
  @EnumSource
  void objectIdAmongStringsGivesItsTextAndKeepsItsType(Arrival arrival) {
    pipeline
        .source("texts", arrival)
        .table()
        .awaitRows(
            "ref, JSONExtractString(_extra, 'ref', '$oid')", "one|", "two|", HEX + "|" + HEX);
  }

  @ParameterizedTest
  @EnumSource
  void everyFieldNameGetsAColumnOfItsOwn(Arrival arrival) {
    Source names = pipeline.source("names", arrival);

    names.awaitLoaded();

    assertThat(names.table().rows("_extra = ''")).containsExactly("1");
    assertThat(names.table().columns())
        .contains(
            "unit-price", "unit_price", "unit price", "3d", "größe", "名称", "$ref", "back`tick")
        .contains("_x0000_", "_x005F_version", "_x005F_extra", "a_x002E_b");
    assertThat(names.table().rows("a.b, a_x002E_b, `inner`.`unit price`, `inner`._version"))
        .containsExactly("13|12|3|10");
  }

  @Test
  void replayKeepsOddNamesAndTheirCodecs() {
    Source names = pipeline.source("names", Arrival.SNAPSHOT);
    names.awaitLoaded();
    names.table().storage().alter("MODIFY COLUMN `back\\`tick` CODEC(ZSTD(7))");

    pipeline.start("replay", names.table().routedName()).awaitExit(0);

    names.awaitLoaded();
    assertThat(names.table().storage().property("create_table_query")).contains("ZSTD(7)");
  }
}
