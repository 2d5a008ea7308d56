package io.millrace.system;

import static com.mongodb.client.model.Filters.eq;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Arrival;
import io.millrace.system.harness.Event;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Table;
import java.util.Base64;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.bson.BsonBinary;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonString;
import org.bson.RawBsonDocument;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Data that outgrows the sample, the schema or the usual size limits. */
class LargeDocumentsIT {
  private static final int MIB = 1 << 20;
  private static final int MONGODB_LIMIT_BYTES = 16 * MIB;

  /** What {@link #blob} adds to its text. */
  private static final int BLOB_OVERHEAD_BYTES = 25;

  @AutoClose private final Pipeline pipeline = new Pipeline("large");
  private final Random random = new Random(1);

  @BeforeAll
  void start() {
    pipeline.runAround(this::fill);
  }

  private void fill(Arrival arrival) {
    int count = count(arrival);
    pipeline
        .source("tickets", arrival)
        .insert(
            0,
            count,
            id ->
                "{_id: %d, closed_at: %s%s}"
                    .formatted(
                        id,
                        id < count - 3 ? "null" : "{$date: 1700000000000}",
                        id == count - 10 ? ", refund: 2.5" : ""));
    pipeline
        .source("offers", arrival)
        .insert(
            0,
            count,
            id ->
                "{_id: %d, prices: {'%024x': {cents: %d}}}"
                    .formatted(id, 0x65a1b2c3d4e5f600L + id, id % 100));

    Source big = pipeline.source("big", arrival).withImages();
    big.driver().insertOne(blob(1, 9 * MIB));
    big.driver().insertOne(blob(2, MONGODB_LIMIT_BYTES - BLOB_OVERHEAD_BYTES));
    big.insert("{_id: 3, " + "d: {".repeat(99) + "leaf: 1" + "}".repeat(99) + "}");

    pipeline
        .source("wide", arrival)
        .insert(
            "{_id: 1, "
                + IntStream.range(0, 1100)
                    .mapToObj(i -> fieldName(i) + ": " + i)
                    .collect(Collectors.joining(", "))
                + "}");
  }

  private static int count(Arrival arrival) {
    return arrival == Arrival.SNAPSHOT ? 100_000 : Project.size(20_000, 100_000);
  }

  /** Letters only, so that the name cannot be taken for an id. */
  private static String fieldName(int number) {
    return "field_"
        + (char) ('g' + number / 400)
        + (char) ('g' + number / 20 % 20)
        + (char) ('g' + number % 20);
  }

  /** A document of random text, which no compression shrinks much. */
  private BsonDocument blob(int id, int length) {
    byte[] bytes = new byte[length];
    random.nextBytes(bytes);
    String text = Base64.getEncoder().encodeToString(bytes).substring(0, length);
    return new BsonDocument("_id", new BsonInt32(id)).append("blob", new BsonString(text));
  }

  @Test
  void misfitThatGrowsSixfoldAsJsonArrivesWhole() {
    Source swollen = pipeline.source("swollen").insert("{_id: 1, v: 1}");
    swollen.table().awaitIds("1");

    swollen
        .driver()
        .insertOne(
            BsonDocument.parse("{_id: 2}").append("v", new BsonString("\1".repeat(12 * MIB))));

    swollen.table().awaitIds("1", "2");
    assertThat(swollen.table().whereId(2).rows("length(_extra), countSubstrings(_extra, 'u0001')"))
        .containsExactly((72 * MIB + "{'v': ''}".length()) + "|" + 12 * MIB);
  }

  @Test
  void imageThatNoRecordHasRoomForIsPackedAndLosesNothing() {
    Source sealed = pipeline.source("sealed").withImages();
    BsonDocument first = encrypted();
    BsonDocument second = encrypted();

    sealed.insert(2, 5, id -> "{_id: " + id + ", v: BinData(0, 'AA==')}");
    sealed.driver().insertOne(first);
    sealed.driver().replaceOne(eq(1), second);

    // Each image has the bytes, and again for their rare subtype: 70 MiB that do not compress.
    sealed.topic().awaitHistory("1", Event::op, "c", "u");
    String packed =
        sealed.topic().events().stream()
            .filter(event -> event.op().equals("u"))
            .findFirst()
            .orElseThrow()
            .text("before._extra");
    assertThat(
            new RawBsonDocument(Base64.getDecoder().decode(packed.replace("\"", ""))).equals(first))
        .as("the packed image is the document")
        .isTrue();
    sealed.awaitLoaded();
  }

  private BsonDocument encrypted() {
    byte[] bytes = new byte[15 * MIB];
    random.nextBytes(bytes);
    return BsonDocument.parse("{_id: 1}").append("v", new BsonBinary((byte) 0x80, bytes));
  }

  @ParameterizedTest
  @EnumSource
  void fieldsFirstSeenAtTheEndGetTypedColumns(Arrival arrival) {
    Table tickets = pipeline.source("tickets", arrival).table();

    tickets.awaitRows(
        "count(), count(closed_at), sum(refund), countIf(_extra != '')",
        count(arrival) + "|3|2.5|0");

    assertThat(tickets.typeOf("closed_at")).isEqualTo("Nullable(DateTime64(3, 'UTC'))");
    assertThat(tickets.typeOf("refund")).isEqualTo("Nullable(Float64)");
  }

  @ParameterizedTest
  @EnumSource
  void documentKeyedByIdsBecomesOneMapColumn(Arrival arrival) {
    Source offers = pipeline.source("offers", arrival);

    offers.awaitLoaded();

    assertThat(offers.table().typeOf("prices")).startsWith("Map(String, Tuple(");
    assertThat(offers.table().columns())
        .containsExactly("_id", "_id_type", "_source", "prices", "_changed_at", "_extra");
    assertThat(pipeline.registry().versions(offers.topic().name() + "-value")).hasSizeBetween(1, 3);
  }

  @ParameterizedTest
  @EnumSource
  void documentsAtMongoDbsLimitsPassAndLaterWritesFollow(Arrival arrival) {
    Source big = pipeline.source("big", arrival);

    big.driver().replaceOne(eq(1), blob(1, 9 * MIB));
    big.insert("{_id: 4, blob: 'small'}");

    big.table().storage().whereId(4).awaitCount(1);
    big.awaitLoaded();
    big.topic()
        .awaitHistory(
            "1",
            event ->
                event.op()
                    + " "
                    + event.text("before.blob").length() / MIB
                    + " "
                    + event.text("after.blob").length() / MIB,
            arrival == Arrival.SNAPSHOT ? "r 0 9" : "c 0 9",
            "u 9 9");
  }

  @ParameterizedTest
  @EnumSource
  void fieldsPastTheLimitGoToExtra(Arrival arrival) {
    Source wide = pipeline.source("wide", arrival);

    wide.awaitLoaded();

    assertThat(wide.table().columns())
        .filteredOn(name -> name.startsWith("field_"))
        .hasSizeLessThanOrEqualTo(1000);
  }
}
