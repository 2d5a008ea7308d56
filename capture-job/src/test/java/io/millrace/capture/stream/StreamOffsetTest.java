package io.millrace.capture.stream;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.runtime.config.Selection;
import io.millrace.runtime.control.Position;
import io.millrace.runtime.control.ResyncProgress;
import io.millrace.schemas.Json;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.bson.RawBsonDocument;
import org.junit.jupiter.api.Test;

/** An event is written as its collection and its cluster time, as in {@code a7}. */
class StreamOffsetTest {
  private static final Selection ALL = new Selection(List.of(), List.of());

  private static List<StreamEvent> events(String words) {
    return Stream.of(words.split(" ", -1))
        .map(
            word -> {
              StreamEvent event = new StreamEvent();
              String operation = word.startsWith("!") ? "invalidate" : "insert";
              event.absorb(
                  RawBsonDocument.parse(
                      "{operationType: '%s', clusterTime: Timestamp(0, %s), ns: {db: 'd', coll: '%s'}}"
                          .formatted(operation, word.substring(1), word.charAt(0))),
                  new StreamEvent.NameCache());
              return event;
            })
        .toList();
  }

  @Test
  void eventsOfOneTimeAreCountedAcrossBatches() {
    StreamOffset mark =
        StreamOffset.after(4).past(events("a5 a7 b7")).reaching(7).past(events("a7"));

    assertThat(mark).isEqualTo(new StreamOffset(7, Map.of("d.a", 2, "d.b", 1), 7));
    assertThat(mark.past(events("a7 b8"))).isEqualTo(new StreamOffset(8, Map.of("d.b", 1), 8));
    assertThat(mark.reaching(9)).isEqualTo(new StreamOffset(9, Map.of(), 7));
  }

  @Test
  void streamGoesOnAfterTheTimeThatEndedIt() {
    assertThat(StreamOffset.after(4).past(events("a7 !7")))
        .isEqualTo(new StreamOffset(8, Map.of(), 7));
  }

  @Test
  void markSurvivesTheControlTopic() {
    StreamOffset mark = StreamOffset.after(4).past(events("a7 a7"));

    assertThat(
            StreamOffset.of(
                Json.read(Json.write(mark.toPosition("run", ALL, Map.of())), Position.class)))
        .isEqualTo(mark);
    assertThat(StreamOffset.of(Position.origin("run", 4, ALL, Map.of())))
        .isEqualTo(new StreamOffset(5, Map.of(), 0));
  }

  @Test
  void causesThatComeDuringAPassMakeOneMore() {
    ResyncProgress begun = ResyncProgress.owed(1, "first", 100).readUpTo("id");

    ResyncProgress then =
        begun
            .and(ResyncProgress.owed(1, "second", 200), true)
            .and(ResyncProgress.owed(1, null, 300), true);

    assertThat(then)
        .isEqualTo(
            new ResyncProgress(
                1,
                "first",
                "id",
                false,
                100,
                new ResyncProgress(1, "second", null, false, 200, null)));
  }
}
