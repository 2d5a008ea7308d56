package io.millrace.load.column;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.schemas.types.Shape;
import io.millrace.schemas.types.ShapeInference;
import java.math.BigInteger;
import java.time.ZoneId;
import java.util.List;
import java.util.stream.Stream;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How a column's type follows shapes and values. */
class WideningTest {
  private static final TypeMapping TYPES = new TypeMapping(ZoneId.of("UTC"));

  private static BsonValue value(String json) {
    return BsonDocument.parse("{v: " + json + "}").get("v");
  }

  private static Shape shapeOf(String json) {
    ShapeInference inference = new ShapeInference();
    inference.add(RawBsonDocument.parse("{v: " + json + "}"));
    return inference.grow(Shape.Document.EMPTY).fields().get("v");
  }

  private static String plain(ColumnType type) {
    return type.sql().replace("`", "");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
      [1]                | [2, 3]                                  | Array(Int32)
      [1]                | null                                    | Array(Int32)
      [1]                | 'x'                                     | Array(Int32)
      [1]                | [2, null]                               | Array(Nullable(Int32))
      [1]                | [2, 'x']                                | Array(Nullable(Int32))
      ['a']              | [2]                                     | Array(String)
      [[1]]              | [null, [1]]                             | Array(Array(Int32))
      [{a: 1, b: 1}]     | {a: 2}                                  | Array(Tuple(a Int32, b Nullable(Int32)))
      [{a: {b: 1}}]      | [{}]                                    | Array(Tuple(a Tuple(b Nullable(Int32))))
      {'7': [1]}         | {'8': [null]}                           | Map(String, Array(Nullable(Int32)))
      NumberDecimal('1') | NumberDecimal('0.000000000001000')      | Nullable(Decimal(76, 12))
      NumberDecimal('1') | NumberDecimal('0.0000000000001')        | Nullable(Decimal(76, 16))
      NumberDecimal('1') | NumberDecimal('0.000000000000000001')   | Nullable(Decimal(76, 18))
      NumberDecimal('1') | NumberDecimal('0.0000000000000000001')  | Nullable(Decimal(76, 12))
      """)
  void typeWidensOnlyAsFarAsAValueNeeds(String first, String later, String type) {
    ColumnType narrow = TYPES.typeOf(shapeOf(first));

    ColumnType wide = Widening.toHold(narrow, value(later));

    assertThat(plain(wide)).isEqualTo(type);
    assertThat(Widening.narrowest(wide)).isEqualTo(narrow);
  }

  @Test
  void elementThatStoredRowsLackIsNullable() {
    assertThat(
            plain(
                TYPES.grow(TYPES.typeOf(shapeOf("[{a: 1}]")), shapeOf("[{a: 2.5, b: 1, c: [1]}]"))))
        .isEqualTo("Array(Tuple(a Float64, b Nullable(Int32), c Array(Int32)))");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
      Nullable(String)                 | true       | Nullable(Bool)
      Nullable(String)                 | true; 'a'  | Nullable(String)
      Nullable(Int32)                  | 2.5        | Nullable(Int32)
      Nullable(Float64)                | 1          | Nullable(Float64)
      Nullable(Decimal(38, 18))        | NumberDecimal('1') | Nullable(Decimal(76, 12))
      Nullable(String)                 | ['a']      | Array(String)
      Tuple(a Nullable(String), b Nullable(String)) | {a: 1} | Tuple(a Nullable(Int32), b Nullable(String))
      LowCardinality(Nullable(String)) | 1          | Nullable(Int32)
      LowCardinality(Nullable(String)) | 'a'        | LowCardinality(Nullable(String))
      Nullable(Date)                   | 1          | Nullable(Date)
      """)
  void columnFollowsOnceNoCollectionHasItsType(String column, String values, String type) {
    List<Shape> shapes = Stream.of(values.split("; ", -1)).map(WideningTest::shapeOf).toList();

    assertThat(plain(TYPES.follow(ColumnType.parse(column), shapes))).isEqualTo(type);
  }

  @ParameterizedTest
  @CsvSource({
    "29134194368, 29134000000, true",
    "29134194368, 29134194400, true",
    "765, 0, true",
    "29134194368, 29135000000, false",
    "29134194368, 29134194369, false"
  })
  void decimalMayHaveBeenRoundedBeforeItsColumnGotMorePlaces(
      BigInteger nearest, BigInteger stored, boolean rounded) {
    var type = (ColumnType.Scalar) ColumnType.parse("Nullable(Decimal(76, 18))");

    assertThat(Widening.wasRoundedWhenNarrower(type, nearest, stored)).isEqualTo(rounded);
  }
}
