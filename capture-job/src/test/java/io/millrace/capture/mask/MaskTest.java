package io.millrace.capture.mask;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.runtime.config.NamePattern;
import io.millrace.runtime.config.Secret;
import io.millrace.runtime.config.Transform;
import io.millrace.schemas.names.Namespace;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MaskTest {
  private static final Namespace USERS = new Namespace("app", "users");
  private static final NamePattern RULE = new NamePattern("app.users");

  /** Test case 2 of RFC 4231, whose key is "Jefe". */
  private static final String TEXT = "'what do ya want for nothing?'";

  private static final String HASH =
      "'5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843'";

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          pin   | {_id: 1, pin: 1, pins: 2, a: {pin: 3}}     | {_id: 1, pins: 2, a: {pin: 3}}
          a.b   | {a: {b: {c: 1}, d: 2}, b: 3}               | {a: {d: 2}, b: 3}
          a.b   | {a: [{b: 1, c: 2}, [[{b: 1}]], 7]}         | {a: [{c: 2}, [[{}]], 7]}
          a.b.c | {'a.b.c': 1, 'a.b': {c: 1}, a: {'b.c': 1}} | {'a.b': {}, a: {}}
          a     | {'a.b': 1, ab: 2}                          | {ab: 2}
          a.0   | {a: ['x', 'y']}                            | {a: [null, 'y']}
          a.1.b | {a: [{b: 1}, {b: 2}]}                      | {a: [{b: 1}, {}]}
          é     | {'é': 1, e: 2}                             | {e: 2}
          """)
  void excludeRemovesWhatItNames(String path, String document, String expected) {
    assertMasks(mask(exclude(path)), document, expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a   | {_id: {x: 1}, a: {b: 1}, c: 2}       | {_id: {x: 1}, a: {b: 1}}
          a.b | {a: {_id: 1, b: 2, c: 3}}            | {a: {b: 2}}
          a.b | {a: 'not a document'}                | {}
          a.b | {a: [{b: 1, c: 2}, 'x', [{c: 3}]]}   | {a: [{b: 1}, null, [{}]]}
          a.b | {'a.b': 1, 'a.c': 2, 'a.b.c': 3}     | {'a.b': 1}
          a   | {'a.b': 1, '_id.x': 2}               | {}
          """)
  void includeKeepsOnlyTheIdAndWhatItNames(String path, String document, String expected) {
    assertMasks(mask(include(path)), document, expected);
  }

  @Test
  void stringIsHashedAsItsBytesWhereverItIs() {
    String document = "{a: %1$s, b: [{c: [%1$s, null]}], 'b.c': %1$s, d: 'plain'}";

    assertMasks(mask(hash("Jefe", "a", "b.c")), document.formatted(TEXT), document.formatted(HASH));
  }

  @Test
  void equalValuesHashEquallyAndOthersDoNot() {
    List<List<String>> groups =
        List.of(
            List.of("7", "NumberLong(7)", "7.0", "NumberDecimal('7.00')"),
            List.of("0", "-0.0", "NumberDecimal('-0E+5')"),
            List.of("NaN", "NumberDecimal('NaN')"),
            List.of("Infinity", "NumberDecimal('Infinity')"),
            List.of("'7'", "{$symbol: '7'}"),
            List.of("{n: [1]}", "{n: [1.0]}"),
            List.of("{m: [1]}"),
            List.of("NumberLong('9007199254740993')"),
            List.of("9007199254740992.0"),
            List.of("{$date: 7}"),
            List.of("true"));

    List<List<BsonValue>> hashes =
        groups.stream().map(g -> g.stream().map(MaskTest::hashOf).distinct().toList()).toList();

    assertThat(hashes)
        .doesNotHaveDuplicates()
        .allMatch(one -> one.size() == 1 && one.get(0).asString().getValue().length() == 64);
  }

  @Test
  void strictestOfSeveralRulesWins() {
    Mask mask =
        mask(include("a", "b", "c"), include("b", "c", "d"), exclude("b"), hash("Jefe", "c", "d"));

    assertMasks(mask, "{a: 1, b: 2, c: " + TEXT + ", d: 4}", "{c: " + HASH + "}");
  }

  @Test
  void fieldThatTwoRulesHashWithOneKeyIsHashedOnce() {
    assertMasks(
        mask(hash("Jefe", "a"), hash("Jefe", "a", "b")), "{a: " + TEXT + "}", "{a: " + HASH + "}");
  }

  @Test
  void ruleAppliesUnderAnyNameThatTheCollectionHasHad() {
    Namespace renamed = new Namespace("app", "users_old");
    List<Transform> rules = List.of(exclude("pin"));
    RawBsonDocument document = RawBsonDocument.parse("{pin: 1}");
    Mask none = Mask.of(rules, List.of(renamed));

    assertMasks(Mask.of(rules, List.of(renamed, USERS)), "{pin: 1}", "{}");
    assertThat(none.apply(document)).isSameAs(document);
    assertThat(none.isEmpty()).isTrue();
    assertThat(none.fingerprint()).isEmpty();
  }

  @Test
  void documentInsideAnEventIsReadFromItsOwnOffset() {
    RawBsonDocument event = RawBsonDocument.parse("{x: 1, after: {pin: 1, a: 2}, y: 3}");

    assertThat(mask(exclude("pin")).apply((RawBsonDocument) event.get("after")).toJson())
        .isEqualTo("{\"a\": 2}");
  }

  @Test
  void fingerprintChangesWithAnyFieldOrKeyButNotWithOrder() {
    assertThat(
            Stream.of(
                    exclude("a"),
                    exclude("b"),
                    exclude("a", "b"),
                    exclude("a,b"),
                    include("a"),
                    hash("Jefe", "a"),
                    hash("Jefe", "b"),
                    hash("other", "a"))
                .map(rule -> mask(rule).fingerprint()))
        .doesNotHaveDuplicates()
        .allMatch(fingerprint -> fingerprint.matches("[0-9a-f]{64}"));
    assertThat(mask(include("a", "b"), include("c"), hash("x", "a"), hash("y", "a")).fingerprint())
        .isEqualTo(
            mask(hash("y", "a"), include("c"), hash("x", "a"), include("b", "a")).fingerprint());
  }

  @Test
  void threadsCanShareAMask() {
    Mask mask = mask(hash("Jefe", "a"));

    IntStream.range(0, 5_000)
        .parallel()
        .forEach(i -> assertMasks(mask, "{a: " + TEXT + "}", "{a: " + HASH + "}"));
  }

  private static BsonValue hashOf(String value) {
    return mask(hash("Jefe", "v")).apply(RawBsonDocument.parse("{v: " + value + "}")).get("v");
  }

  private static void assertMasks(Mask mask, String document, String expected) {
    assertThat(mask.apply(RawBsonDocument.parse(document)).toJson())
        .isEqualTo(RawBsonDocument.parse(expected).toJson());
  }

  private static Mask mask(Transform... rules) {
    return Mask.of(List.of(rules), List.of(USERS));
  }

  private static Transform include(String... paths) {
    return new Transform(RULE, List.of(paths), List.of(), List.of(), null);
  }

  private static Transform exclude(String... paths) {
    return new Transform(RULE, List.of(), List.of(paths), List.of(), null);
  }

  private static Transform hash(String key, String... paths) {
    return new Transform(RULE, List.of(), List.of(), List.of(paths), new Secret(key));
  }
}
