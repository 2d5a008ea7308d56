package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.model.Updates;
import io.millrace.system.harness.Background;
import io.millrace.system.harness.Event;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.kafka.common.Uuid;
import org.bson.RawBsonDocument;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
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
  void viewThatTakesACollectionsNameIsNotCaptured() {
    Source replaced = loaded("replaced");
    Source behind = pipeline.source("behind");

    run.pause();
    replaced.set(1, "{n: 1}");
    replaced.renameTo(behind);
    replaced.database().createView(replaced.name(), behind.name(), List.of());
    run.resume();

    behind.awaitLoaded();
    replaced.table().awaitCount(0);
    assertThat(replaced.topic().events()).extracting(Event::op).doesNotContain("r", "u");
  }

  @Test
  @Tag("soak")
  void resyncEndsThoughInsertsOutrunIt() {
    try (Pipeline capped = new Pipeline("capped")) {
      Source log = capped.source("log").fill(400, 0);
      capped.file().source("resync.rate", 200);
      Job capture = capped.capture();
      capped.awaitCaptured();

      Job resync = capped.start("resync", log.namespace());
      capped.awaitOutput(capture, "Starting a resync");

      try (Background writer =
          new Background(
              step -> log.insert(8 * step + 400, 8 * step + 408, id -> "{_id: " + id + "}"))) {
        resync.awaitExit(0);
        assertThat(writer.steps()).isGreaterThan(10);
      }
    }
  }

  @Test
  void idsThatAreNotUtf8StayApartThroughUpdatesAndAResync() {
    Source cut = pipeline.source("cut");
    var raw = cut.driver().withDocumentClass(RawBsonDocument.class);
    List<RawBsonDocument> ids = List.of(idEndingIn(0xC3), idEndingIn(0xC4), idEndingIn(0xF0));
    raw.insertMany(ids);
    cut.insert("{_id: 'a\uFFFD'}", "{_id: 'a\u4E00'}");
    cut.table().awaitCount(5);

    raw.updateOne(ids.get(0), Updates.set("n", 1));
    raw.deleteOne(ids.get(1));
    cut.table().awaitRows("count(), sum(n), countIf(_id_type = 'bson')", "4|1|2");
    pipeline.start("resync", cut.namespace()).awaitExit(0);

    assertThat(cut.topic().events()).filteredOn(event -> event.op().equals("r")).hasSize(4);
    assertThat(cut.topic().events()).filteredOn(event -> event.op().equals("d")).hasSize(1);
    pipeline.start("verify", cut.namespace()).awaitExit(0);
  }

  /** The string "a" and one more byte, as is left of text that was cut inside a character. */
  private static RawBsonDocument idEndingIn(int last) {
    return new RawBsonDocument(
        new byte[] {17, 0, 0, 0, 2, '_', 'i', 'd', 0, 3, 0, 0, 0, 'a', (byte) last, 0, 0});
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
  void topicThatRetentionHasCutIsMadeWholeAgain() {
    Source cut = loaded("retained");
    String topic = cut.topic().name();

    pipeline.kafka().configure(topic, Map.of("cleanup.policy", "delete"));
    pipeline.await("the records to be deleted", () -> pipeline.kafka().deleteRecords(topic));

    cut.topic().awaitKeysOf(cut);
    cut.awaitLoaded();
    assertThat(pipeline.kafka().setting(topic, "cleanup.policy")).isEqualTo("compact");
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
