package io.millrace.capture.topics;

import static io.millrace.capture.TestValues.name;
import static io.millrace.capture.TestValues.topic;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.runtime.kafka.TopicEntry;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** On record, a topic has the id T1, 2 partitions and generation 7. The file asks for 4. */
class TopicStateTest {
  private static final Instant MINUTE_5 = Instant.parse("2026-01-01T00:05:00Z");

  private static TopicState state(
      boolean recorded,
      String id,
      int partitions,
      boolean existed,
      boolean hasRecords,
      long start,
      int spent) {
    return new TopicState(
        name("a"),
        "p.d.a",
        id,
        partitions,
        existed,
        hasRecords,
        Map.of(new TopicPartition("p.d.a", 1), start),
        recorded ? topic("a", 7, false) : null,
        spent);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      # case              |recorded| id |parts|existed|records|start|spent| intact|generation|parts|resync
      as it was           | true   | T1 | 2   | true  | true  | 0   | 6   | true  | 8  | 2 | true
      still empty         | true   | T1 | 2   | true  | false | 0   | 0   | true  | 8  | 2 | false
      partitions added    | true   | T1 | 9   | true  | true  | 0   | 0   | true  | 8  | 2 | true
      spent               | true   | T1 | 2   | true  | true  | 0   | 7   | false | 8  | 2 | true
      a later one spent   | true   | T1 | 2   | true  | false | 0   | 30  | false | 31 | 2 | true
      cut by retention    | true   | T1 | 2   | true  | true  | 50  | 0   | false | 8  | 2 | true
      deleted             | true   | T2 | 4   | false | false | 0   | 0   | false | 8  | 4 | true
      deleted, with no id | true   | T1 | 4   | false | false | 0   | 0   | false | 8  | 4 | true
      made by a broker    | true   | T2 | 1   | true  | false | 0   | 0   | false | 8  | 4 | true
      and written to      | true   | T2 | 1   | true  | true  | 0   | 0   | false | 8  | 2 | true
      new                 | false  | T1 | 4   | false | false | 0   | 0   | false | 5  | 4 | false
      made by its owner   | false  | T1 | 9   | true  | false | 0   | 0   | false | 5  | 9 | false
      new, but known once | false  | T1 | 4   | false | false | 0   | 7   | false | 8  | 4 | true
      """)
  void generationEndsWhenOffsetsMayBeUsedAgain(
      String what,
      boolean recorded,
      String id,
      int partitions,
      boolean existed,
      boolean hasRecords,
      long start,
      int spent,
      boolean intact,
      int generation,
      int nextPartitions,
      boolean needsResync) {
    TopicState state = state(recorded, id, partitions, existed, hasRecords, start, spent);

    TopicEntry next = state.nextGeneration(null, 4, "rules", MINUTE_5);

    assertThat(state.intact().isPresent()).as(what).isEqualTo(intact);
    assertThat(next)
        .isEqualTo(
            new TopicEntry(
                name("a"),
                "p.d.a",
                id,
                nextPartitions,
                generation,
                needsResync,
                "rules",
                next.generationId(),
                start));
    assertThat(next.logId()).isNotIn("G1", id);
  }

  @ParameterizedTest
  @CsvSource({"2, 5", "40, 41"})
  void withoutTheControlTopicItsRecordsTell(int written, int generation) {
    TopicEntry next =
        state(false, "T1", 9, true, true, 0, 0)
            .nextGeneration(new RecoveredTopic(3, written, Optional.empty()), 4, "", MINUTE_5);

    assertThat(next)
        .extracting(TopicEntry::generation, TopicEntry::partitions, TopicEntry::needsResync)
        .containsExactly(generation, 3, true);
  }
}
