package io.millrace.schemas.types;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.bson.codecs.BsonDocumentCodec;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ShapeInferenceTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          1, NumberLong(2)                      | INT64
          1, 2.5                                | DOUBLE
          1, NumberDecimal('2.5')               | DECIMAL
          2.5, NumberDecimal('2.5')             | DOUBLE
          'a', 'b', 1                           | STRING
          'a', 1, 2.5                           | DOUBLE
          null, true                            | BOOLEAN
          [], [null, 1], [2.5]                  | [DOUBLE]
          [[], [4]]                             | [[INT32]]
          [{a: 1}, {b: 'x'}, {}]                | [{a=INT32, b=STRING}]
          {'2024-01-01': 1}, {'2024-01-02': 2.5} | <DOUBLE>
          {'sku-10442': {n: 1}}                 | <{n=INT32}>
          {'ann@example.com': true}             | <BOOLEAN>
          {line1: 'a', line2: 'b'}              | {line1=STRING, line2=STRING}
          """)
  void sampleGivesTheType(String values, String expected) {
    assertThat(describe(grow(Shape.Document.EMPTY, values))).isEqualTo("{v=" + expected + "}");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          1                    | NumberLong(2)        | INT64
          NumberLong(2)        | 1                    | INT64
          1                    | 2.5                  | DOUBLE
          1                    | NumberDecimal('2.5') | DECIMAL_ONCE_INTEGER
          NumberDecimal('2.5') | 2.5                  | DECIMAL
          1                    | 'a', 'b', [1], {a: 1} | INT32
          [{a: 1}]             | [{b: true, a: 2.5}]  | [{a=DOUBLE, b=BOOLEAN}]
          {'17': 1}            | {name: 2.5}          | <DOUBLE>
          """)
  void knownTypeOnlyGrows(String first, String later, String expected) {
    assertThat(describe(grow(grow(Shape.Document.EMPTY, first), later)))
        .isEqualTo("{v=" + expected + "}");
  }

  @Test
  void nullsAndEmptyContainersGiveNoType() {
    assertThat(grow(Shape.Document.EMPTY, "null, [], [null], {}, {a: null}").fields()).isEmpty();
  }

  @Test
  void manyRareKeysAreAMap() {
    String values =
        IntStream.range(0, 200).mapToObj(i -> "{'tag " + i + "': 1}").collect(joining(","));

    assertThat(describe(grow(Shape.Document.EMPTY, values))).isEqualTo("{v=<INT32>}");
  }

  @Test
  void fieldsStopAtTheLimit() {
    String wide = IntStream.range(0, 1500).mapToObj(i -> "f" + i + ": 1").collect(joining(","));
    Shape.Document shape = grow(Shape.Document.EMPTY, "{" + wide + "}");

    assertThat(shape.fieldCount()).isEqualTo(1000);
    assertThat(grow(shape, "{" + wide + ", more: 1}")).isEqualTo(shape);
  }

  @Test
  void depthStopsAtTheLimit() {
    assertThat(grow(Shape.Document.EMPTY, nested(15)).fieldCount()).isEqualTo(16);
    assertThat(grow(Shape.Document.EMPTY, nested(16)).fieldCount()).isZero();
  }

  @Test
  void fieldFirstSeenLateInALargeSampleGetsAType() {
    ShapeInference inference = new ShapeInference();
    RawBsonDocument plain = RawBsonDocument.parse("{_id: 1}");
    IntStream.range(0, 100_001).forEach(unused -> inference.add(plain));
    inference.add(RawBsonDocument.parse("{_id: 2, refund: 5}"));

    assertThat(describe(inference.grow(Shape.Document.EMPTY))).isEqualTo("{refund=INT32}");
  }

  private static String nested(int documents) {
    return "{a: ".repeat(documents) + "1" + "}".repeat(documents);
  }

  /** Surveys one document for each value, which it holds in the field v. */
  private static Shape.Document grow(Shape.Document known, String values) {
    ShapeInference inference = new ShapeInference();
    for (BsonValue value : BsonArray.parse("[" + values + "]")) {
      BsonDocument document = new BsonDocument("_id", new BsonInt32(1)).append("v", value);
      inference.add(new RawBsonDocument(document, new BsonDocumentCodec()));
    }
    return inference.grow(known);
  }

  private static String describe(Shape shape) {
    if (shape instanceof Shape.Document document) {
      return document.fields().entrySet().stream()
          .map(field -> field.getKey() + "=" + describe(field.getValue()))
          .collect(joining(", ", "{", "}"));
    } else if (shape instanceof Shape.ArrayOf array) {
      return "[" + describe(array.element()) + "]";
    } else if (shape instanceof Shape.MapOf map) {
      return "<" + describe(map.value()) + ">";
    }
    return ((Shape.Scalar) shape).kind().name();
  }
}
