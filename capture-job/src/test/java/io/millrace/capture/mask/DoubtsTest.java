package io.millrace.capture.mask;

import static io.millrace.capture.TestValues.ALL;
import static io.millrace.capture.TestValues.name;
import static io.millrace.capture.TestValues.names;
import static io.millrace.capture.TestValues.only;
import static io.millrace.capture.TestValues.words;
import static io.millrace.capture.mask.LineagesTest.RULES;
import static io.millrace.capture.mask.LineagesTest.collections;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The rules are those of {@link LineagesTest}: twin has the same as users. */
class DoubtsTest {
  private static final Lineage.Doubt DOUBT = new Lineage.Doubt("x", names("users"));

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      # on record       | masked topics | there now         | vanished
      users=U1          |               | users=U1          |
      users=U1          |               | other=U1          |
      users=U1          |               | other=U2          | users
      users=U1          |               | users=U2          | users
      plain=U1          |               |                   |
      users=U1 cards=U2 |               |                   | cards users
      renamed=U1        |               |                   | users
                        | users         | other=U2          | users
                        | users         | users=U2          | users
                        | users         | users=TIED        |
                        | plain         |                   |
      """)
  void maskedCollectionHasVanishedUnlessItsUuidIsStillThere(
      String onRecord, String masked, String now, String vanished) {
    Lineage ofUsers = new Lineage(names("users"), null);
    Map<String, String> uuids = new HashMap<>();
    collections(onRecord).forEach(it -> uuids.put(it.namespace().toString(), it.uuid()));

    assertThat(
            new Doubts(RULES, ALL, Map.of("d.renamed", ofUsers, "TIED", ofUsers))
                .vanished(collections(now), uuids, names(masked)))
        .isEqualTo(names(vanished));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      # there now  | gone unlisted | in doubt
      a=U2         |               | d.a U2
      a=KNOWN      |               |
      twin=U2      |               |
      cards=U2     |               | d.cards U2
      unselected=U2|               | d.unselected U2
                   | a twin        | d.a
                   | unselected    |
      """)
  void newCollectionIsInDoubtUnlessItsOwnRulesCoverIt(String now, String gone, String doubted) {
    Map<String, Lineage> changes =
        new Doubts(RULES, only("a twin cards"), Map.of())
            .raised(DOUBT, collections(now), List.of("KNOWN"), names(gone));

    assertThat(changes.keySet()).containsExactlyInAnyOrderElementsOf(words(doubted));
    assertThat(changes.values()).allMatch(it -> it.doubts().equals(List.of(DOUBT)));
  }

  @ParameterizedTest
  @CsvSource({"a, , false", "a, y, false", "a, y x, true", "twin, , true", "cards, , false"})
  void doubtEndsByItsIdOrByEqualRules(String collection, String accepted, boolean ends) {
    Doubts doubts =
        new Doubts(
            RULES, ALL, Map.of("d." + collection, Lineage.of(DOUBT), "U2", Lineage.of(DOUBT)));

    Doubts.Settlement settlement = doubts.settled(collections(collection + "=U2"), words(accepted));

    assertThat(settlement.changes())
        .isEqualTo(ends ? Map.of("d." + collection, Lineage.NONE, "U2", Lineage.NONE) : Map.of());
    assertThat(settlement.released()).isEqualTo(ends ? Set.of(name(collection)) : Set.of());
    assertThat(doubts.explain().get(name(collection))).contains("d.users", "accept-unmasked: x");
  }
}
