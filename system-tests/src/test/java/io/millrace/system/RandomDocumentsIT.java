package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.schemas.RandomDocuments;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Source;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.bson.BsonInt32;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Seeded sequences of random documents, through the type rules, capture's encoder and load's, and
 * back out of ClickHouse. Each seed has a collection, whose types grow from wave to wave.
 */
@Tag("soak")
class RandomDocumentsIT {
  private static final int FIRST_SEED = Integer.getInteger("millrace.seed", 0);
  private static final int SEEDS = Project.size(6, 40);
  private static final int WAVES = 5;

  @AutoClose private final Pipeline pipeline = new Pipeline("random");
  private final Map<Source, RandomDocuments> sequences = new LinkedHashMap<>();
  private int nextId;

  @Test
  void everyValueComesBackFromTheStreamAndFromAReplay() {
    everyValueComesBackFromAGrowingTable();
    everyValueComesBackWhenOldRecordsMeetTheNewestTable();
    verifyAgrees();
  }

  private void everyValueComesBackFromAGrowingTable() {
    for (int seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
      sequences.put(pipeline.source("seed" + seed), new RandomDocuments(seed));
    }
    insert(2);
    pipeline.run();
    for (int wave = 1; wave <= WAVES; wave++) {
      pipeline.awaitCaptured();
      insert(wave * wave * 2);
    }

    for (Source source : sequences.keySet()) {
      source.table().awaitEqualByValueTo(source);
      assertThat(pipeline.registry().versions(source.topic().name() + "-value"))
          .hasSizeGreaterThan(1);
    }
    assertThat(pipeline.deadLetters()).isZero();
  }

  private void everyValueComesBackWhenOldRecordsMeetTheNewestTable() {
    sequences.keySet().stream()
        .limit(Project.size(1, 8))
        .forEach(
            source -> {
              pipeline.start("replay", source.table().routedName()).awaitExit(0);
              source.table().awaitEqualByValueTo(source);
            });
  }

  private void verifyAgrees() {
    // The usual seeds have no UUID among other binary, which a String column shows in two ways.
    Source binary = pipeline.source("binary").insert("{_id: 1, v: BinData(0, 'AQI=')}");
    binary.awaitLoaded();
    binary.insert("{_id: 2, v: UUID('00112233-4455-6677-8899-aabbccddeeff')}");
    binary.table().whereId(2).awaitRows("hex(v)", "00112233445566778899AABBCCDDEEFF");

    pipeline.start("verify").awaitExit(0);
  }

  private void insert(int count) {
    sequences.forEach(
        (source, random) ->
            source
                .driver()
                .insertMany(
                    Stream.generate(() -> random.next().append("_id", new BsonInt32(nextId++)))
                        .limit(count)
                        .toList()));
  }
}
