package io.millrace.capture.stream;

import static io.millrace.capture.TestValues.words;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.capture.mongo.CausalReader;
import io.millrace.schemas.event.DocumentKey;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.bson.RawBsonDocument;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PendingChangesTest {
  private static StreamEvent event(String operation, String documentKey, String images) {
    StreamEvent event = new StreamEvent();
    event.absorb(
        RawBsonDocument.parse(
            "{operationType: '%s', documentKey: {%s}, %s}"
                .formatted(operation, documentKey, images)),
        new StreamEvent.NameCache());
    return event;
  }

  private static Map<DocumentKey, RawBsonDocument> found(String fields) {
    return fields == null
        ? Map.of()
        : Map.of(new DocumentKey("1", "number"), RawBsonDocument.parse("{_id: 1, " + fields + "}"));
  }

  /** The field v tells which document a change has. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      # event | its key            | post-image | shard key | looked up | found now         | change
      insert  | _id: 1             | v: 1       |           | false     |                   | CREATE 1
      update  | _id: 1             | v: 1       |           | false     |                   | UPDATE 1
      replace | _id: 1             | v: 1       |           | false     |                   | UPDATE 1
      update  | _id: 1             |            |           | true      | v: 2              | UPDATE 2
      update  | _id: 1             |            |           | true      |                   |
      delete  | _id: 1             |            |           | false     |                   | DELETE
      delete  | r: 1, _id: 1       |            | r         | true      |                   | DELETE
      delete  | r: 1, _id: 1       |            | r         | true      | r: 2, v: 2        | UPDATE 2
      delete  | r: 1, _id: 1       |            | r         | true      | r: 1.0, v: 2      | DELETE
      delete  | _id: 1             |            | r         | true      | r: 2, v: 2        | UPDATE 2
      delete  | r: 1, _id: 1       |            | r         | true      | v: 2              | UPDATE 2
      delete  | 'a.b': 1, _id: 1   |            | a.b       | true      | a: {b: 1}, v: 2   | DELETE
      delete  | r: 1, _id: 1       |            | r s       | true      | r: 1, s: 1, v: 2  | UPDATE 2
      """)
  void eventBecomesAChange(
      String operation,
      String key,
      String after,
      String shardKey,
      boolean lookedUp,
      String now,
      String change) {
    PendingChanges pending =
        PendingChanges.of(
            List.of(event(operation, key, after == null ? "" : "fullDocument: {" + after + "}")),
            Set.copyOf(words(shardKey)));

    assertThat(pending.open()).hasSize(lookedUp ? 1 : 0);
    assertThat(pending.completedWith(found(now)))
        .map(it -> it.op() + (it.after() == null ? "" : " " + it.after().getInt32("v").getValue()))
        .isEqualTo(Stream.ofNullable(change).toList());
  }

  @Test
  void documentCountsOnceForEachOfItsChanges() {
    StreamEvent bare = event("update", "_id: 1", "");
    StreamEvent full = event("update", "_id: 1", "fullDocument: {}, fullDocumentBeforeChange: {}");

    PendingChanges pending = PendingChanges.of(List.of(bare, full, bare), Set.of());

    assertThat(pending.withoutImages()).isEqualTo(2);
    assertThat(pending.bytesWith(found("v: 2"))).isEqualTo(2 * 21);
  }

  @Test
  void onlyAnInsertUnderAShardKeyCanRepeatAnId() {
    List<StreamEvent> inserts =
        List.of(
            event("insert", "_id: 1", "fullDocument: {}"),
            event("insert", "r: 1, _id: 2", "fullDocument: {}"));

    assertThat(PendingChanges.of(inserts, Set.of("r")).maybeTwice())
        .containsExactly(new DocumentKey("2", "number"));
  }

  @ParameterizedTest
  @CsvSource({"100, 100, 100", "100, 99, 100 12", "100, 1, 100 12 1", "7, 6, 7 1"})
  void lookUpShrinksUntilItFits(int keys, int fits, String tries) {
    List<String> tried = new ArrayList<>();

    int taken =
        CausalReader.takeWhatFits(
            Collections.nCopies(keys, 0),
            some -> tried.add("" + some.size()) && some.size() <= fits);

    assertThat(tried).isEqualTo(words(tries)).endsWith("" + taken);
  }
}
