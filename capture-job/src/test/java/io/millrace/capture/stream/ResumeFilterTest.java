package io.millrace.capture.stream;

import static io.millrace.capture.TestValues.ALL;
import static io.millrace.capture.TestValues.words;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.runtime.control.Position;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.bson.BsonDocument;
import org.bson.RawBsonDocument;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** An event is its collection, its cluster time and its place in that time: {@code a7.2}. */
class ResumeFilterTest {
  private static BsonDocument token(String event) {
    return BsonDocument.parse("{_data: '%s'}".formatted(event.substring(1)));
  }

  private static List<String> accept(ResumeFilter filter, String answer) {
    List<String> words = words(answer);
    List<StreamEvent> events =
        words.stream()
            .map(
                word -> {
                  StreamEvent event = new StreamEvent();
                  event.absorb(
                      RawBsonDocument.parse(
                          "{_id: %s, operationType: 'insert', clusterTime: Timestamp(0, %s), ns: {db: 'd', coll: '%s'}}"
                              .formatted(token(word).toJson(), word.charAt(1), word.charAt(0))),
                      new StreamEvent.NameCache());
                  return event;
                })
            .toList();
    return filter.accept(events, token(words.get(words.size() - 1))).stream()
        .map(event -> words.get(events.indexOf(event)))
        .toList();
  }

  private static ResumeFilter opened(Position position) {
    ResumeFilter filter = new ResumeFilter(position);
    filter.cursorOpened();
    return filter;
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      # emitted      | a new cursor gives   | new
      a7.1           | a7.1 a8.1            | a8.1
      a7.1 a7.2      | a7.1 a7.2 a7.3       | a7.3
      a6.1 a7.1      | a7.1 a7.2            | a7.2
      a7.1 b7.2      | a7.1 b7.2 a7.3 b7.4  | a7.3 b7.4
      a7.1 b7.2      | b7.2 b7.4            | b7.4
      a7.2           | c7.1 a7.2 a7.3       | c7.1 a7.3
      a7.1 a7.2      | a8.1 a8.2            | a8.1 a8.2
      """)
  void eachEventIsEmittedOnceAcrossAReconnectionOrARestart(
      String emitted, String again, String fresh) {
    ResumeFilter running = opened(Position.origin("run", 4, ALL, Map.of()));
    assertThat(accept(running, emitted)).isEqualTo(words(emitted));
    ResumeFilter restarted = opened(running.offset().toPosition("run", ALL, Map.of()));
    running.cursorOpened();

    assertThat(accept(running, again)).isEqualTo(words(fresh));
    assertThat(words(again).stream().flatMap(one -> accept(restarted, one).stream()))
        .isEqualTo(words(fresh));
  }

  @ParameterizedTest
  @CsvSource({"a7.1, , true, 1", "a7.1 a7.2, , false, 2", "a7.1 a7.2 a7.3, a7.3, false, 3"})
  void tokenOfFormat1BecomesACount(String given, String fresh, boolean stillBefore, int count) {
    ResumeFilter filter =
        opened(
            new Position(
                "run", 7, token("a7.2").toJson(), List.of(), List.of(), Map.of(), null, 0));

    assertThat(accept(filter, given)).isEqualTo(words(fresh));
    assertThat(filter.isBeforeItsStart()).isEqualTo(stillBefore);
    assertThat(filter.offset()).isEqualTo(new StreamOffset(7, Map.of("d.a", count), 7));
  }

  @Test
  void lostHistoryForgetsTheTokenAndTheLastEvent() {
    ResumeFilter filter =
        opened(
            new Position(
                "run", 7, token("a7.2").toJson(), List.of(), List.of(), Map.of(), null, 7));

    filter.skipPast(20);

    assertThat(filter.isBeforeItsStart()).isFalse();
    assertThat(filter.offset()).isEqualTo(new StreamOffset(21, Map.of(), 0));
  }

  /**
   * Each try is what it asks for: i for images, p without the update's description, s for
   * splitting.
   */
  @ParameterizedTest
  @CsvSource({
    "4, 2, 0, - p",
    "5, 0, 30, - p",
    "6, 0, 8, i ip p",
    "6, 0, 9, i ips ps",
    "6, 3, 0, i ip p",
    "8, 0, 0, i ips ps"
  })
  void eventThatIsTooLargeCostsTheImagesLast(int major, int minor, int patch, String tries) {
    assertThat(
            Stream.iterate(
                    Optional.of(StreamOptions.forServer(major, minor, patch)),
                    Optional::isPresent,
                    it -> it.get().afterTooLarge())
                .map(
                    it ->
                        (it.get().images() ? "i" : "")
                            + List.of("", "p", "ps").get(it.get().stages(ALL).size() - 1))
                .map(it -> it.isEmpty() ? "-" : it))
        .isEqualTo(words(tries));
  }
}
