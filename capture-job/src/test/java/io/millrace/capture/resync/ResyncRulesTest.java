package io.millrace.capture.resync;

import static io.millrace.capture.TestValues.ALL;
import static io.millrace.capture.TestValues.name;
import static io.millrace.capture.TestValues.names;
import static io.millrace.capture.TestValues.only;
import static io.millrace.capture.TestValues.topic;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.runtime.control.Position;
import io.millrace.runtime.control.ResyncProgress;
import io.millrace.schemas.Json;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ResyncRulesTest {
  @ParameterizedTest
  @CsvSource({
    "a, , false, false",
    "b, , false, true",
    "b, , true, true",
    "a, a, false, true",
    "a, a, true, false"
  })
  void collectionThatWasPassedOverIsOwedOne(
      String selectedThen, String skipped, boolean streamed, boolean owed) {
    Position position =
        Position.of("run", 1, only(selectedThen), Map.of(), streamed ? Map.of() : null, 0);

    assertThat(ResyncRules.wasAdded(name("a"), position, Set.copyOf(names(skipped))))
        .isEqualTo(owed);
  }

  @ParameterizedTest
  @CsvSource({"a, 7, true", "a, 8, false", "b, 7, false"})
  void restartGoesOnOnlyInTheSameGeneration(String collection, int generation, boolean resumes) {
    ResyncProgress half = ResyncProgress.owed(7, null, 1).readUpTo("id");

    assertThat(
            ResyncRules.unfinished(
                topic(collection, generation, true),
                Position.origin("run", 1, ALL, Map.of("d.a", half))))
        .isEqualTo(resumes ? Optional.of(half) : Optional.empty());
  }

  @ParameterizedTest
  @CsvSource(
      textBlock =
          """
      # whole in, needs a resync, incomplete, need
      7,  true,  false, NOTHING
      6,  true,  false, RESYNC
       ,  true,  true,  RESYNC
       ,  false, false, MARK_WHOLE
      6,  false, false, MARK_WHOLE
       ,  false, true,  NOTHING
      """)
  void topicOfGeneration7Needs(
      Integer wholeIn, boolean needsResync, boolean incomplete, ResyncRules.Need need) {
    assertThat(ResyncRules.needOf(topic("a", 7, needsResync), wholeIn, incomplete)).isEqualTo(need);
  }

  @ParameterizedTest
  @CsvSource({
    "false, false, false, true",
    "false, false, true, true",
    "false, true, false, true",
    "false, true, true, false",
    "true, false, false, false"
  })
  void lastPassLeavesATopicWhole(
      boolean another, boolean filtered, boolean partial, boolean whole) {
    ResyncProgress ended = ResyncProgress.owed(7, null, 1).allRead();

    assertThat(
            ResyncRules.leavesWhole(
                another ? ended.and(ResyncProgress.owed(7, null, 2), true) : ended,
                filtered,
                partial))
        .isEqualTo(whole);
  }

  /** The pass is of generation 7, has been owed since 100, and answers the request "old". */
  @ParameterizedTest
  @CsvSource(
      textBlock =
          """
      # begun, cause's generation, its request, then: last id, request, owed since, another follows
      false, 7,    ,   , old, 100, false
      false, 7, new,   , new, 100, false
      true,  7, new, id, old, 100, true
      true,  8,    ,   , old, 200, false
      true,  8, new,   , new, 200, false
      """)
  void passThatHasBegunEndsUnlessItsTopicIsNew(
      boolean begun,
      int generation,
      String request,
      String lastId,
      String answers,
      long since,
      boolean follows) {
    ResyncProgress cause = ResyncProgress.owed(generation, request, 200);

    assertThat(ResyncProgress.owed(7, "old", 100).readUpTo(begun ? "id" : null).and(cause, begun))
        .isEqualTo(
            new ResyncProgress(generation, answers, lastId, false, since, follows ? cause : null));
  }

  @Test
  void progressKeepsItsStoredNames() {
    String stored = "{\"generation\":7,\"sweeping\":true,\"owedSinceMillis\":100}";
    ResyncProgress progress = ResyncProgress.owed(7, null, 100).allRead();

    assertThat(Json.tree(Json.write(progress))).isEqualTo(Json.tree(stored));
    assertThat(Json.read(stored, ResyncProgress.class)).isEqualTo(progress);
  }

  @ParameterizedTest
  @CsvSource({"0, 4096", "1, 1", "2000, 500", "100000, 4096"})
  void stepIsAQuarterOfASecond(int rate, int size) {
    assertThat(ResyncRules.stepSize(rate, 4096)).isEqualTo(size);
  }
}
