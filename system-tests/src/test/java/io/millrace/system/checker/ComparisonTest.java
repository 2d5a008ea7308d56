package io.millrace.system.checker;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import org.bson.BsonDocument;
import org.junit.jupiter.api.Test;

/** The checker is only worth having if it catches each kind of damage. */
class ComparisonTest {

  private static Value text(String text) {
    return new Value.Bytes(text.getBytes(UTF_8));
  }

  private static Row row(int id, Value v, String extra) {
    return Row.of(
        Map.of(
            "_id",
            text(Integer.toString(id)),
            "_id_type",
            text("number"),
            "_source",
            text("db.c"),
            "_extra",
            text(extra),
            "v",
            v));
  }

  private static List<String> differences(List<String> documents, Row... rows) {
    return Comparison.differences(
        Map.of("db.c", documents.stream().map(BsonDocument::parse).toList()), List.of(rows));
  }

  private static boolean holds(Value column, String extra, String value) {
    return differences(List.of("{_id: 1, v: " + value + "}"), row(1, column, extra)).isEmpty();
  }

  @Test
  void namesMissingExtraAndRepeatedRows() {
    Row one = row(1, Value.ABSENT, "");

    assertThat(differences(List.of("{_id: 1.0}", "{_id: 2}"), one, one, row(3, Value.ABSENT, "")))
        .containsExactly(
            "db.c number 1 is repeated", "db.c number 3 is extra", "db.c number 2 is missing");
  }

  @Test
  void numberMayWidenButNotChange() {
    assertThat(holds(new Value.Real(3), "", "3")).isTrue();
    assertThat(holds(new Value.Whole(3), "", "3.0")).isFalse();
    assertThat(holds(new Value.Real(0), "", "-0.0")).isFalse();
    assertThat(holds(new Value.Real(0x1p53), "", "9007199254740993")).isFalse();
    assertThat(holds(new Value.Decimal(new BigDecimal("1.5")), "", "NumberDecimal('1.50')"))
        .isTrue();
    assertThat(holds(new Value.Decimal(BigDecimal.ZERO), "", "NumberDecimal('-0.00')")).isFalse();
  }

  @Test
  void misfitMustBeInExtraWithItsOwnType() {
    assertThat(holds(Value.ABSENT, "", "'large'")).isFalse();
    assertThat(holds(Value.ABSENT, "{v: 'large'}", "'large'")).isTrue();
    assertThat(holds(Value.ABSENT, "{v: 1}", "NumberLong(1)")).isFalse();
    assertThat(holds(new Value.Seconds(5), "", "{$timestamp: {t: 5, i: 1}}")).isFalse();
    assertThat(holds(new Value.Items(List.of()), "", "[null]")).isFalse();
  }

  @Test
  void extraMergesIntoATuple() {
    Value tuple = new Value.Fields(Map.of("a", new Value.Whole(1), "b", Value.ABSENT));

    assertThat(holds(tuple, "{v: {b: 'x'}}", "{a: 1, b: 'x'}")).isTrue();
    assertThat(holds(tuple, "{v: {b: 'x'}}", "{b: 'x'}")).isFalse();
    assertThat(holds(tuple, "", "{a: 1, c: 2}")).isFalse();
  }

  @Test
  void textColumnStandsForOneKindOnly() {
    String hex = "65a1b2c3d4e5f60718293a4b";
    List<String> documents =
        List.of("{_id: 1, v: '" + hex + "'}", "{_id: 2, v: ObjectId('" + hex + "')}");

    assertThat(differences(documents, row(1, text(hex), ""), row(2, text(hex), ""))).hasSize(1);
    assertThat(
            differences(
                documents, row(1, text(hex), ""), row(2, text(hex), "{v: {$oid: '" + hex + "'}}")))
        .isEmpty();
  }
}
