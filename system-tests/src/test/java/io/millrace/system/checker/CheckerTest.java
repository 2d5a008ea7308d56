package io.millrace.system.checker;

import static io.millrace.system.checker.Anomaly.Kind.DUPLICATE;
import static io.millrace.system.checker.Anomaly.Kind.LOST;
import static io.millrace.system.checker.Anomaly.Kind.REVIVED;
import static io.millrace.system.checker.Anomaly.Kind.STALE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.stream.Stream;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.generic.GenericRecordBuilder;
import org.bson.BsonDocument;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Plants each kind of anomaly in each kind of copy. A row is written {@code id=status}. */
class CheckerTest {
  private static final List<BsonDocument> DOCUMENTS =
      Stream.of("{_id: 1, status: 'paid'}", "{_id: 2, status: 'new'}")
          .map(BsonDocument::parse)
          .toList();
  private static final Schema IMAGE =
      SchemaBuilder.record("Document")
          .fields()
          .requiredString("_id")
          .requiredString("_id_type")
          .optionalString("status")
          .requiredString("_extra")
          .endRecord();
  private static final String MADE = "c1a u1b d1 c1c d1 c2d";

  @Test
  void faithfulCopiesHaveNoAnomalies() {
    assertThat(Checker.table("db.c", DOCUMENTS, table("2=new 1=paid"))).isEmpty();
    assertThat(Checker.subscriber("db.c", DOCUMENTS, images("2=new 1=paid"))).isEmpty();
    assertThat(Checker.history(changes(MADE), changes("c2d c1a u1b d1 c1c d1"))).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "1=paid, LOST, number 2",
    "1=new 2=new, STALE, number 1",
    "1=paid 2=new 3=new, REVIVED, number 3",
    "1=paid 2=new 2=new, DUPLICATE, number 2"
  })
  void damagedRowIsNamedInATableAndInASubscriber(String rows, Anomaly.Kind kind, String key) {
    assertThat(
            List.of(
                Checker.table("db.c", DOCUMENTS, table(rows)),
                Checker.subscriber("db.c", DOCUMENTS, images(rows))))
        .allSatisfy(
            anomalies -> {
              assertThat(anomalies).extracting(Anomaly::kind).containsExactly(kind);
              assertThat(anomalies.get(0).description()).contains(key);
            });
  }

  @ParameterizedTest
  @CsvSource({
    "WHERE status = 'new', 2=new",
    "WHERE status < 'paid', 2=new",
    "WHERE status >= 'paid', 1=paid"
  })
  void rowThatOnlyAFilterShowsIsNamed(String where, String right) {
    Filter filter =
        Filter.ranges("status", "new", "paid")
            .filter(it -> it.where().equals(where))
            .findFirst()
            .orElseThrow();

    assertThat(Checker.filtered("db.c", DOCUMENTS, filter, table(right))).isEmpty();
    assertThat(Checker.filtered("db.c", DOCUMENTS, filter, table("1=paid 2=new")))
        .extracting(Anomaly::kind)
        .containsExactly(REVIVED);
  }

  @Test
  void historyMustHaveEachChangeOnceAndInOrder() {
    assertThat(kinds("c1a d1 c1c d1 c2d")).containsExactly(LOST);
    assertThat(kinds("c1a u1b d1 c1c c2d")).containsExactly(LOST);
    assertThat(kinds("c1a u1b d1 c1c d1")).containsExactly(LOST);
    assertThat(kinds("c1a u1b u1b d1 c1c d1 c2d")).containsExactly(DUPLICATE);
    assertThat(kinds("c1a u1b d1 c1c d1 d1 c2d")).containsExactly(DUPLICATE);
    assertThat(kinds("c1a u1b d1 c1c d1 c2d c3e")).containsExactly(REVIVED);
    assertThat(kinds("c1a u1b d1 d1 c1c c2d")).containsExactly(STALE);
  }

  private static List<Anomaly.Kind> kinds(String recorded) {
    return Checker.history(changes(MADE), changes(recorded)).stream().map(Anomaly::kind).toList();
  }

  /** Each word is an op, a one-digit id and a stamp. */
  private static List<Change> changes(String words) {
    return Stream.of(words.split(" ", -1))
        .map(
            word ->
                new Change(
                    word.substring(0, 1),
                    new Key("number", word.substring(1, 2)),
                    word.substring(2)))
        .toList();
  }

  private static List<GenericRecord> images(String rows) {
    return Stream.of(rows.split(" ", -1))
        .<GenericRecord>map(
            row ->
                new GenericRecordBuilder(IMAGE)
                    .set("_id", row.substring(0, 1))
                    .set("_id_type", "number")
                    .set("status", row.substring(2))
                    .set("_extra", "")
                    .build())
        .toList();
  }

  private static byte[] table(String rows) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    out.write(5);
    write(out, "_id", "_id_type", "_source", "_extra", "status");
    write(out, "String", "String", "String", "String", "String");
    for (String row : rows.split(" ", -1)) {
      write(out, row.substring(0, 1), "number", "db.c", "", row.substring(2));
    }
    return out.toByteArray();
  }

  private static void write(ByteArrayOutputStream out, String... texts) {
    for (String text : texts) {
      out.write(text.length());
      out.writeBytes(text.getBytes(UTF_8));
    }
  }
}
