package io.millrace.schemas.types;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Collections;
import java.util.stream.IntStream;
import java.util.stream.Stream;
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
          '', '', '', 1                         | INT32
          [], [], [], {a: 1}                    | {a=INT32}
          {$undefined: true}, {}, true          | BOOLEAN
          '', null                              | STRING
          2.5, NumberDecimal('1'), NumberDecimal('2') | DECIMAL
          'a', 'b', 'c', ['d'], ['e']           | [STRING]
          'a', 'b', ['d']                       | STRING
          'a', 'b', 'c', [1], [2]               | STRING
          [1], [2], 2.5                         | [DOUBLE]
          [[1, 2]], [[3, 4]], [[[5, 6], [7, 8]]] | [[[INT32]]]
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
          1                    | NumberDecimal('2.5') | DECIMAL
          NumberDecimal('2.5') | 2.5                  | DECIMAL
          1                    | 'a', 'b', [1], {a: 1} | INT32
          [{a: 1}]             | [{b: true, a: 2.5}]  | [{a=DOUBLE, b=BOOLEAN}]
          {'17': 1}            | {name: 2.5}          | <DOUBLE>
          """)
  void knownTypeOnlyGrows(String first, String later, String expected) {
    assertThat(describe(grow(grow(Shape.Document.EMPTY, first), later)))
        .isEqualTo("{v=" + expected + "}");
  }

  /** A value with {@code *n} after it comes n times. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          # first       | live documents                | all? | then
          'a'           | 'a'*44; {$date: 1}*56         | true  | DATE
          'a'           | 'a'*45; {$date: 1}*55         | true  | STRING
          'a'           | 'a'*44; {$date: 1}*56         | false | STRING
          'a'           | 'a'*800; {$date: 1}*1200      | false | DATE
          'a'           | ''*90; 1*10                   | true  | INT32
          1             | ''*90                         | true  | INT32
          1             | 1*10; 2.5*90                  | true  | INT32
          2.5           | 1*80; 2.5*5; NumberDecimal('1')*15 | true | DECIMAL
          NumberDecimal('1') | 1*99; NumberDecimal('1') | true  | DECIMAL
          'a'           | 'a'*87; ['a']*13              | true  | [STRING]
          'a'           | 'a'*88; ['a']*12              | true  | STRING
          ['a']         | 'a'*98; ['a']*2               | true  | [STRING]
          ['a']         | 'a'*99; ['a']*1               | true  | STRING
          ['a']         | [1]*9; ['a']                  | true  | [INT32]
          {a: 'x', b: 1} | {a: true}*9; {a: 'x'}        | true  | {a=BOOLEAN, b=INT32}
          {a: 1}        | 'x'*9; {a: 1}                 | true  | STRING
          {'17': 1}     | {name: 1, size: 2}*9          | true  | {name=INT32, size=INT32}
          {'17': 1}     | {'18': 'x'}*9                 | true  | <STRING>
          """)
  void fieldFollowsAClearMajority(String first, String live, boolean complete, String then) {
    ShapeInference sample = sample(repeated(live));
    Shape.Document known = grow(Shape.Document.EMPTY, first);

    Shape.Document moved = sample.follow(known, complete, path -> true);

    assertThat(describe(moved)).isEqualTo("{v=" + then + "}");
    assertThat(sample.follow(moved, complete, path -> true)).isEqualTo(moved);
    assertThat(sample.follow(known, complete, path -> false)).isEqualTo(known);
  }

  @Test
  void keysThatCameOneByOneBecomeAMap() {
    String live =
        IntStream.range(0, 200).mapToObj(i -> "{'tag " + i + "': 1}").collect(joining(","));

    assertThat(
            describe(
                sample(live)
                    .follow(grow(Shape.Document.EMPTY, "{'tag 0': 1}"), true, path -> true)))
        .isEqualTo("{v=<INT32>}");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          1*70; 'a'*30                 | 30% of v is not a number, and reads as NULL.
          'a'*99; 1                    | 1% of v is not text, and reads as text.
          {a: [true]}*3; {a: [1]}      | 25% of v.a is not a boolean, and reads as NULL.
          'a'*100; 1                   |
          1*50; 2.5*20; ''*30          |
          ['a']*70; 'a'*30             |
          'a'*70; /b/*30               |
          """)
  void onlyMisfitsThatChangeAnAnswerAreNamed(String live, String problem) {
    ShapeInference sample = sample(repeated(live));

    assertThat(sample.mixedFields(sample.grow(Shape.Document.EMPTY)))
        .map(MixedField::problem)
        .isEqualTo(Stream.ofNullable(problem).toList());
  }

  private static String repeated(String values) {
    return Stream.of(values.split("; ", -1))
        .map(it -> it.split("\\*", -1))
        .flatMap(
            it -> Collections.nCopies(it.length == 1 ? 1 : Integer.parseInt(it[1]), it[0]).stream())
        .collect(joining(","));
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

  private static Shape.Document grow(Shape.Document known, String values) {
    return sample(values).grow(known);
  }

  /** One document for each value, which it holds in the field v. */
  private static ShapeInference sample(String values) {
    ShapeInference inference = new ShapeInference();
    for (BsonValue value : BsonArray.parse("[" + values + "]")) {
      BsonDocument document = new BsonDocument("_id", new BsonInt32(1)).append("v", value);
      inference.add(new RawBsonDocument(document, new BsonDocumentCodec()));
    }
    return inference;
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
