package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.millrace.system.harness.Background;
import io.millrace.system.harness.Churn;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Kafka;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Proxy;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Table;
import io.millrace.system.harness.Trap;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.common.IsolationLevel;
import org.bson.BsonBinaryWriter;
import org.bson.BsonDocument;
import org.bson.RawBsonDocument;
import org.bson.io.BasicOutputBuffer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * {@code verify} finds damage that is planted in a table, and nothing else. Each test mends what it
 * has planted, since one of them verifies the whole pipeline.
 */
class VerifyIT {
  @AutoClose private final Pipeline pipeline = new Pipeline("verify");
  private final Source orders = pipeline.source("orders");
  private final Source damaged = pipeline.source("damaged");
  private final Source stale = pipeline.source("stale");
  private final Source busy = pipeline.source("busy");

  @BeforeAll
  void start() {
    List<Source> alike = List.of(orders, damaged, stale);
    for (Source source : alike) {
      source.insert(0, 100, id -> "{_id: " + id + ", total: 10, address: {city: 'Oslo'}}");
      source.insert(
          "{_id: '3', total: 'misfit'}",
          "{_id: {a: 1}}",
          "{_id: ObjectId('65a1b2c3d4e5f60718293a4b')}");
    }
    busy.fill(2000, 0).insert("{_id: 'hot', n: 0}");
    pipeline.run();
    pipeline.awaitCaptured();
    alike.forEach(Source::awaitLoaded);
    busy.awaitLoaded();
  }

  @Test
  void liveWritesRaiseNoFalseAlarm() {
    Churn churn = new Churn(busy, 2000);
    JsonNode report;
    try (Background writer = new Background(unused -> churn.round());
        Background hot = new Background(unused -> flipBack())) {
      report = pipeline.start("verify", "--json").awaitExit(0).json();
      assertThat(writer.steps()).isGreaterThan(10);
      assertThat(hot.steps()).isGreaterThan(10);
    }

    assertThat(report.path("equal").asBoolean()).isTrue();
    assertThat(report.path("tables").findValuesAsText("collection"))
        .contains(orders.namespace(), busy.namespace());
  }

  /** Two reads of these documents would often agree, while their rows show what was between. */
  private void flipBack() {
    busy.insert("{_id: 'brief'}");
    busy.update("{_id: 'hot'}", "{$set: {n: 1}}");
    busy.delete("{_id: 'brief'}");
    busy.update("{_id: 'hot'}", "{$set: {n: 0}}");
  }

  @Test
  void documentWithAKeyTwiceIsAcceptedAsLoadWroteIt() {
    Source twice = pipeline.source("twice");
    BasicOutputBuffer bytes = new BasicOutputBuffer();
    try (BsonBinaryWriter writer = new BsonBinaryWriter(bytes)) {
      writer.writeStartDocument();
      writer.writeInt32("_id", 1);
      writer.writeInt32("a", 1);
      writer.writeInt32("a", 2);
      writer.writeStartDocument("in");
      writer.writeString("b", "x");
      writer.writeString("b", "y");
      writer.writeEndDocument();
      writer.writeEndDocument();
    }
    twice
        .driver()
        .withDocumentClass(RawBsonDocument.class)
        .insertOne(new RawBsonDocument(bytes.toByteArray()));
    twice
        .table()
        .awaitRows(
            "a, `in`.b, _extra", "1|x|{\"a\": {\"$numberInt\": \"2\"}, \"in\": {\"b\": \"y\"}}");

    pipeline.start("verify", twice.namespace()).awaitExit(0);
    twice.table().storage().alter("UPDATE a = 3 WHERE 1");
    assertThat(pipeline.start("verify", twice.namespace()).awaitExit(1).output()).contains("in a");
    twice.table().storage().alter("UPDATE a = 1 WHERE 1");
  }

  @Test
  void collectionThatIsReplacedDuringEachRecheckIsNotCalledEqual() {
    Source replaced = pipeline.source("replaced");
    IntConsumer replace =
        run ->
            orders
                .driver()
                .aggregate(
                    Stream.of("{$limit: 50}", "{$set: {run: " + run + "}}", "{$out: 'replaced'}")
                        .map(BsonDocument::parse)
                        .toList())
                .toCollection();
    replace.accept(0);
    replaced.awaitLoaded();

    try (Proxy clickHouse = new Proxy(pipeline.clickHouse().url())) {
      Trap read = clickHouse.holdReplyTo("CAST(");
      Job verify =
          pipeline.start(
              pipeline.file().copy().clickHouseAt(clickHouse.address()),
              "verify",
              replaced.namespace());
      // After the rows have been read and before their documents are: the first look, and three
      // more.
      for (int look = 1; look <= 4; look++) {
        pipeline.awaitTrue("verify to read the rows", read::hasFired);
        replace.accept(look);
        read = clickHouse.releaseAndHoldReplyTo("CAST(");
      }

      assertThat(verify.awaitExit(1).output())
          .contains("not judged", "dropped or replaced")
          .doesNotContain("Every value is equal");
    }
    replaced.awaitLoaded();
  }

  @Test
  void missingExtraAndChangedRowsAreNamedAndRepaired() {
    missingExtraAndChangedRowsAreEachNamed();
    repairMendsEach();
  }

  private void missingExtraAndChangedRowsAreEachNamed() {
    Table rows = damaged.table().storage();
    rows.alter("DELETE WHERE _id = '3' AND _id_type = 'number'");
    rows.alter("UPDATE total = 11 WHERE _id = '5'");
    pipeline
        .clickHouse()
        .execute(
            "INSERT INTO %s SELECT * REPLACE ('999' AS _id) FROM (SELECT * FROM %s WHERE _id = '1')"
                .formatted(rows.sql(), rows.sql()));

    JsonNode report = pipeline.start("verify", damaged.namespace(), "--json").awaitExit(1).json();

    assertThat(report.required("equal").asBoolean()).isFalse();
    assertThat(report.path("tables")).hasSize(1);
    JsonNode table = report.path("tables").get(0);
    assertThat(Stream.of("missing", "extra", "differing").map(kind -> table.path(kind).asInt()))
        .containsExactly(1, 1, 1);
    assertThat(table.path("examples").valueStream().map(VerifyIT::describe))
        .containsExactlyInAnyOrder(
            "missing number 3", "extra number 999", "differing number 5 total");
  }

  private static String describe(JsonNode example) {
    return Stream.of("kind", "id_type", "id", "field")
        .map(key -> example.path(key).asText(""))
        .collect(Collectors.joining(" "))
        .strip();
  }

  private void repairMendsEach() {
    assertThat(damaged.table().whereId(999).count()).as("the planted row").isOne();

    pipeline.start("verify", damaged.namespace(), "--repair").awaitExit(0);

    damaged.awaitLoaded();
  }

  @Test
  @Tag("soak")
  void repairReadsAgainWhatKafkaHasWrongToo() {
    stale.set(0, "{total: 12}");
    stale.awaitLoaded();
    Kafka kafka = pipeline.kafka();
    kafka.resend(kafka.read(stale.topic().name(), IsolationLevel.READ_COMMITTED).get(0));
    stale.table().whereId(0).awaitRows("total", "10");
    Table rows = stale.table().storage();
    pipeline.clickHouse().execute("INSERT INTO %s (_id) VALUES ('ghost')".formatted(rows.sql()));

    Job repair = pipeline.start("verify", stale.namespace(), "--repair").awaitExit(0);

    assertThat(repair.output()).contains("resync", "Repaired 2 row(s)");
    stale.awaitLoaded();
  }
}
