package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.apache.kafka.common.Uuid;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Collections, topics and tables that are dropped or changed under the running jobs. */
class HealingIT {
  @AutoClose private final Pipeline pipeline = new Pipeline("healing");
  private Job run;

  @BeforeAll
  void start() {
    Arrays.stream(Upheaval.values()).forEach(upheaval -> upheaval.arrange(pipeline));
    pipeline.file().selectSiblingDatabases().kafka("partitions", 2);
    run = pipeline.run();
    pipeline.awaitCaptured();
  }

  private Source loaded(String collection) {
    Source source = pipeline.source(collection).fill(50, 0);
    source.awaitLoaded();
    return source;
  }

  @ParameterizedTest
  @EnumSource
  void tablesFollowDropsAndRenames(Upheaval upheaval) {
    upheaval.awaitArranged(pipeline);

    upheaval.apply(pipeline);

    upheaval.awaitApplied(pipeline);
  }

  @Test
  void resyncCommandReadsTheCollectionAgain() {
    Source reread = loaded("reread");

    pipeline.start("resync", reread.namespace()).awaitExit(0);

    assertThat(reread.topic().events()).filteredOn(event -> event.op().equals("r")).hasSize(50);
    assertThat(run.output().lines())
        .anyMatch(
            line -> line.toLowerCase(Locale.ROOT).contains("resync") && line.contains("reread"));
    reread.awaitLoaded();
  }

  @Test
  void deletedTopicIsMadeWholeAgain() {
    Source orphaned = loaded("orphaned");
    String topic = orphaned.topic().name();
    Uuid original = pipeline.kafka().describe(topic).topicId();

    pipeline.kafka().delete(List.of(topic));
    orphaned.delete(1);
    orphaned.set(2, "{n: 2}");

    orphaned.topic().awaitKeysOf(orphaned);
    orphaned.awaitLoaded();
    assertThat(pipeline.kafka().describe(topic).topicId()).isNotEqualTo(original);
    assertThat(pipeline.kafka().setting(topic, "cleanup.policy")).isEqualTo("compact");

    // The new topic's offsets are lower than the old one's, and must still win.
    orphaned.set(49, "{n: 49}");
    orphaned.awaitLoaded();
  }

  @Test
  void droppedTableIsMadeAgainFromItsTopic() {
    Source homeless = loaded("homeless");

    homeless.table().drop();
    homeless.table().storage().drop();
    homeless.set(1, "{n: 1}");

    homeless.awaitLoaded();
  }

  @Test
  void keysStayInTheirPartitionsWhenMoreAreAdded() {
    Source spread = loaded("spread");

    pipeline.kafka().increasePartitions(spread.topic().name(), 5);
    spread.update("{}", "{$set: {n: 1}}");

    spread.awaitLoaded();
    assertThat(pipeline.kafka().describe(spread.topic().name()).partitions()).hasSize(5);
    assertThat(
            spread.topic().events().stream()
                .map(event -> event.id() + " in " + event.partition())
                .distinct())
        .hasSize(50);
  }
}
