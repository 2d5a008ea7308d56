package io.millrace.capture.read;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.schemas.Json;
import io.millrace.schemas.control.Position;
import io.millrace.schemas.pipeline.Selection;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.bson.RawBsonDocument;
import org.junit.jupiter.api.Test;

/** An event is written as its collection and its cluster time, as in {@code a7}. */
class MarkTest {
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
                  new StreamEvent.Names());
              return event;
            })
        .toList();
  }

  @Test
  void eventsOfOneTimeAreCountedAcrossBatches() {
    Mark mark = Mark.after(4).past(events("a5 a7 b7")).reaching(7).past(events("a7"));

    assertThat(mark).isEqualTo(new Mark(7, Map.of("d.a", 2, "d.b", 1), 7));
    assertThat(mark.past(events("a7 b8"))).isEqualTo(new Mark(8, Map.of("d.b", 1), 8));
    assertThat(mark.reaching(9)).isEqualTo(new Mark(9, Map.of(), 7));
  }

  @Test
  void streamGoesOnAfterTheTimeThatEndedIt() {
    assertThat(Mark.after(4).past(events("a7 !7"))).isEqualTo(new Mark(8, Map.of(), 7));
  }

  @Test
  void markSurvivesTheControlTopic() {
    Mark mark = Mark.after(4).past(events("a7 a7"));

    assertThat(
            Mark.of(Json.read(Json.write(mark.toPosition("run", ALL, Map.of())), Position.class)))
        .isEqualTo(mark);
    assertThat(Mark.of(Position.origin("run", 4, ALL, Map.of())))
        .isEqualTo(new Mark(5, Map.of(), 0));
  }

  @Test
  void causesThatComeDuringAPassMakeOneMore() {
    Position.Resync begun = Position.Resync.owed(1, "first", 100).readUpTo("id");

    Position.Resync then =
        begun
            .and(Position.Resync.owed(1, "second", 200), true)
            .and(Position.Resync.owed(1, null, 300), true);

    assertThat(then)
        .isEqualTo(
            new Position.Resync(
                1,
                "first",
                "id",
                false,
                100,
                new Position.Resync(1, "second", null, false, 200, null)));
  }
}
