package io.millrace.system.differential;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.millrace.system.harness.Pipeline;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonValue;

/**
 * One question, as a MongoDB aggregation and as plain SQL.
 *
 * @param sql has a collection's name in angle brackets for its table
 */
record Question(String collection, String stages, String sql) {
  private static final ObjectMapper JSON = new ObjectMapper();

  /** Sums of doubles differ by the order that they are taken in. */
  private static final double TOLERANCE = 1e-9;

  /** Asks both, and asserts that they give the same rows, in any order. Returns how many. */
  int assertSameAnswer(Pipeline pipeline) {
    List<List<Object>> expected = sorted(askMongoDb(pipeline));
    List<List<Object>> actual = sorted(askClickHouse(pipeline));
    assertThat(actual)
        .as("%s", this)
        .usingRecursiveComparison()
        .withEqualsForType(
            (a, b) -> Math.abs(a - b) <= TOLERANCE * Math.max(1, Math.abs(b)), Double.class)
        .isEqualTo(expected);
    return expected.size();
  }

  private Stream<List<Object>> askMongoDb(Pipeline pipeline) {
    List<BsonDocument> parsed =
        BsonArray.parse("[" + stages + "]").stream().map(BsonValue::asDocument).toList();
    return pipeline.source(collection).driver().aggregate(parsed).into(new ArrayList<>()).stream()
        // A group of everything has no key in SQL.
        .map(
            row ->
                row.values().stream()
                    .skip(stages.contains("_id: null") ? 1 : 0)
                    .map(Question::plain)
                    .toList());
  }

  private Stream<List<Object>> askClickHouse(Pipeline pipeline) {
    String query =
        Pattern.compile("<([\\w-]+)>")
            .matcher(sql)
            .replaceAll(name -> pipeline.table(name.group(1)).sql());
    return pipeline
        .clickHouse()
        .text(
            query
                + " SETTINGS output_format_json_quote_64bit_integers = 0 FORMAT JSONCompactEachRow")
        .lines()
        .map(Question::plain);
  }

  private static Object plain(BsonValue value) {
    return switch (value.getBsonType()) {
      case NULL -> "NULL";
      case STRING -> value.asString().getValue();
      case OBJECT_ID -> value.asObjectId().getValue().toHexString();
      case BOOLEAN -> Boolean.toString(value.asBoolean().getValue());
      case DECIMAL128 -> Double.parseDouble(value.asDecimal128().getValue().toString());
      default -> value.asNumber().doubleValue();
    };
  }

  private static List<Object> plain(String row) {
    try {
      return JSON.readTree(row)
          .valueStream()
          .<Object>map(it -> it.isNumber() ? (Object) it.doubleValue() : it.asText("NULL"))
          .toList();
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static List<List<Object>> sorted(Stream<List<Object>> rows) {
    return rows.sorted(Comparator.comparing(Object::toString)).toList();
  }
}
