package io.millrace.capture.mask;

import static io.millrace.capture.TestValues.name;
import static io.millrace.capture.TestValues.names;
import static io.millrace.capture.TestValues.words;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.capture.mongo.CollectionInfo;
import io.millrace.runtime.config.NamePattern;
import io.millrace.runtime.config.Transform;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.bson.RawBsonDocument;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The collections users and cards have rules. One is written with its UUID, as in {@code users=U1}.
 */
class LineagesTest {
  static final List<Transform> RULES =
      List.of(
          excluding("users", "email"), excluding("cards", "number"), excluding("twin", "email"));

  private final Map<String, Lineage> recorded = new HashMap<>();
  private final Lineages lineages =
      new Lineages(RULES, key -> Optional.ofNullable(recorded.get(key)));

  static Transform excluding(String collection, String field) {
    return new Transform(
        new NamePattern("d." + collection), List.of(), List.of(field), List.of(), null);
  }

  static List<CollectionInfo> collections(String cell) {
    return words(cell).stream()
        .map(word -> word.split("=", -1))
        .map(
            it ->
                new CollectionInfo(
                    name(it[0]), CollectionInfo.Type.COLLECTION, it[1], false, false, false, false))
        .toList();
  }

  /** A step is a rename, as in {@code a>b}, or a look at a collection. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      users>a                   | a     | {"_id": 1, "number": 3}
      users>a a>b               | b     | {"_id": 1, "number": 3}
      users>a cards>a           | a     | {"_id": 1}
      users>cards               | cards | {"_id": 1}
      plain>a                   | a     | {"_id": 1, "email": 2, "number": 3}
      users>a plain>a           | a     | {"_id": 1, "number": 3}
      a>b users>a               | b     | {"_id": 1, "email": 2, "number": 3}
      users=U1 a=U1             | a     | {"_id": 1, "number": 3}
      users=U1 a=U2             | a     | {"_id": 1, "email": 2, "number": 3}
      users=U1 a=U1 a>b         | b     | {"_id": 1, "number": 3}
      users>a a=U2 b=U2         | b     | {"_id": 1, "number": 3}
      """)
  void rulesFollowACollectionByNameAndByUuid(String steps, String last, String leaves) {
    words(steps).forEach(this::take);

    Mask mask = Mask.of(RULES, lineages.of(name(last)).namesUnder(name(last)));

    assertThat(mask.apply(RawBsonDocument.parse("{_id: 1, email: 2, number: 3}")).toJson())
        .isEqualTo(leaves);
  }

  @Test
  void doubtFollowsARename() {
    Lineage.Doubt doubt = new Lineage.Doubt("x", names("users"));
    recorded.put("d.a", Lineage.of(doubt));

    take("a>b");

    assertThat(lineages.of(name("b")).doubts()).containsExactly(doubt);
    assertThat(lineages.isMasked(name("b"))).isTrue();
    assertThat(lineages.isMasked(name("plain"))).isFalse();
  }

  @Test
  void whatIsKnownIsNotRecordedAgain() {
    take("users=U1");

    assertThat(lineages.tied(collections("users=U1 plain=U2"))).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({", true", "users, true", "users cards, true", "cards, false"})
  void recordsMayBeUnderTheRulesOfAnyEarlierPoint(String writtenUnder, boolean allowed) {
    take("users>a");
    take("cards>a");

    assertThat(lineages.hasHad(name("a"), Mask.of(RULES, names(writtenUnder)).fingerprint()))
        .isEqualTo(allowed);
  }

  private void take(String step) {
    String[] ends = step.split(">", -1);
    recorded.putAll(
        ends.length == 2
            ? lineages.inherited(name(ends[1]), names(ends[0]))
            : lineages.tied(collections(step)));
  }
}
