package io.millrace.schemas.types;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.schemas.Json;
import io.millrace.schemas.RandomDocuments;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExtendedJsonTest {
  @Test
  void everyValueComesBack() {
    RandomDocuments random = new RandomDocuments(2);
    for (int i = 0; i < 3_000; i++) {
      BsonValue value = random.value();
      assertThat(ExtendedJson.read(ExtendedJson.write(value))).isEqualTo(value);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "$date, 2024-01-01T00:00:00Z",
    "$date, yesterday",
    "$oid, xyz",
    "$numberInt, 007",
    "$numberDouble, many",
    "$binary, AQI=",
    "$timestamp, 1",
    "$regex, ^a",
    "$uuid, 00112233-4455-6677-8899-aabbccddeeff"
  })
  void documentThatOnlyLooksTypedStaysADocument(String name, String text) {
    BsonDocument document = new BsonDocument(name, new BsonString(text));

    assertThat(ExtendedJson.read(ExtendedJson.write(document))).isEqualTo(document);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ''                        | {a: 'x'}          | {"a": "x"}
          {"a": {"b": "old"}}       | {a: {b: 1, c: 'x'}} | {"a": {"b": "old", "c": "x"}}
          {"a": {"$numberInt": "1"}} | {a: {c: 'x'}}    | {"a": {"$numberInt": "1"}}
          {"a": ["old"]}            | {a: ['x', 'y']}   | {"a": ["old"]}
          {"$code": "old"}          | {a: 'x'}          | {"$code": "old", "a": "x"}
          {"a": {"$date": "old"}}   | {a: {c: 'x'}}     | {"a": {"$date": "old", "c": "x"}}
          """)
  void addedMisfitsJoinThoseThatAreThere(String extra, String misfits, String expected) {
    assertThat(Json.tree(ExtendedJson.addToExtra(extra, BsonDocument.parse(misfits))))
        .isEqualTo(Json.tree(expected));
  }

  @Test
  void overlayMergesDocumentsAndReplacesAllElse() {
    assertThat(
            ExtendedJson.overlay(
                BsonDocument.parse("{a: {b: 1, c: null}, list: [1, null], n: 1}"),
                BsonDocument.parse("{a: {c: 'x'}, list: [1, 'x'], more: true}")))
        .isEqualTo(BsonDocument.parse("{a: {b: 1, c: 'x'}, list: [1, 'x'], n: 1, more: true}"));
  }
}
