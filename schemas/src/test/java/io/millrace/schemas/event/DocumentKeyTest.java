package io.millrace.schemas.event;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.schemas.RandomDocuments;
import io.millrace.schemas.binary.ByteSink;
import io.millrace.schemas.binary.ByteSource;
import java.util.HexFormat;
import java.util.stream.Stream;
import org.bson.BsonArray;
import org.bson.BsonValue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DocumentKeyTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          7                             | 02 37 0c 6e756d626572
          '7'                           | 02 37 0c 737472696e67
          ''                            | 00 0c 737472696e67
          'é'                           | 04 c3a9 0c 737472696e67
          NumberLong('-5000000000')     | 16 2d35303030303030303030 0c 6e756d626572
          null                          | 08 6e756c6c 08 6e756c6c
          """)
  void keyBytesNeverChange(String id, String hex) {
    ByteSink out = new ByteSink();
    key(id).writeTo(out);

    assertThat(HexFormat.of().formatHex(out.toArray())).isEqualTo(hex.replace(" ", ""));
    assertThat(DocumentKey.read(new ByteSource(out.toArray(), 0))).isEqualTo(key(id));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          ObjectId('65a1b2c3d4e5f60718293a4b') | objectId | 65a1b2c3d4e5f60718293a4b
          UUID('00112233-4455-6677-8899-aabbccddeeff') | uuid | 00112233-4455-6677-8899-aabbccddeeff
          2.5 | number | {"$numberDouble": "2.5"}
          2e23 | number | {"$numberDouble": "2E+23"}
          NumberDecimal('0.10') | number | {"$numberDecimal": "0.1"}
          true | bool | true
          {$date: {$numberLong: '-1'}} | date | {"$date": {"$numberLong": "-1"}}
          BinData(0, 'AQI=') | binData | {"$binary": {"base64": "AQI=", "subType": "00"}}
          {b: 2.0, a: ['é']} | object | {"b": {"$numberInt": "2"}, "a": ["é"]}
          Timestamp(1, 2) | timestamp | {"$timestamp": {"t": 1, "i": 2}}
          MinKey | minKey | {"$minKey": 1}
          """)
  void keyTextNeverChanges(String id, String type, String text) {
    assertThat(key(id)).isEqualTo(new DocumentKey(text, type));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "7, NumberLong(7), 7.0, NumberDecimal('7.00')",
        "0, -0.0, NumberDecimal('-0E+5')",
        "2.5, NumberDecimal('2.50')",
        "NaN, NumberDecimal('NaN')",
        "-Infinity, NumberDecimal('-Infinity')",
        "9223372036854775808.0, NumberDecimal('9223372036854775808')",
        "'a', {$symbol: 'a'}",
        "{a: [1]}, {a: [1.0]}"
      })
  void idsThatMongoDbTreatsAsEqualGiveOneKey(String ids) {
    assertThat(keys(ids).distinct()).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "7, '7', [7]",
        "null, 'null', '', {}",
        "0.1, NumberDecimal('0.1')",
        "NumberLong('9007199254740993'), 9007199254740992.0",
        "{a: 1, b: 2}, {b: 2, a: 1}",
        "BinData(0, 'AQI='), BinData(1, 'AQI=')"
      })
  void otherIdsStayApart(String ids) {
    assertThat(keys(ids)).doesNotHaveDuplicates();
  }

  @Test
  void everyKeyConvertsBackToItsId() {
    RandomDocuments random = new RandomDocuments(1);
    for (int i = 0; i < 5_000; i++) {
      BsonValue id = random.value();
      DocumentKey key = DocumentKey.of(id);

      assertThat(DocumentKey.of(key.toId())).as("%s", id).isEqualTo(key);
      if (!key.type().matches("number|string|object|array")) {
        assertThat(key.toId()).isEqualTo(id);
      }
    }
  }

  private static DocumentKey key(String id) {
    return keys(id).findFirst().orElseThrow();
  }

  private static Stream<DocumentKey> keys(String ids) {
    return BsonArray.parse("[" + ids + "]").stream().map(DocumentKey::of);
  }
}
