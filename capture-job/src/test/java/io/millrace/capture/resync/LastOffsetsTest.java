package io.millrace.capture.resync;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.BitSet;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LastOffsetsTest {
  private static final int PARTITIONS = 3;

  /** The larger case fills the buffers, so that buckets go through the file. */
  @ParameterizedTest
  @CsvSource({"0, 1, 1", "1000, 50, 2", "450000, 200000, 3"})
  void findsTheLastRecordOfEachKeyThatIsNotDeleted(int records, int keys, long seed) {
    Random random = new Random(seed);
    int[] keyOf = new int[records];
    int[] lastLive = new int[keys];
    Arrays.fill(lastLive, -1);
    BitSet found = new BitSet();
    try (LastOffsets last = new LastOffsets(records)) {
      for (int record = 0; record < records; record++) {
        int key = random.nextInt(keys);
        boolean live = random.nextInt(4) > 0;
        keyOf[record] = key;
        lastLive[key] = live ? record : -1;
        last.add(
            ("a key as long as an ObjectId's " + key).getBytes(UTF_8),
            key % PARTITIONS,
            offset(record),
            live);
      }
      for (boolean more = true; more; ) {
        more = last.settleSome();
      }
      for (int record = 0; record < records; record++) {
        found.set(record, last.isLastAndLive(keyOf[record] % PARTITIONS, offset(record)));
      }
    }

    assertThat(found.stream().toArray())
        .isEqualTo(Arrays.stream(lastLive).filter(record -> record >= 0).sorted().toArray());
  }

  /** Far beyond an int, with the gaps that compaction leaves. */
  private static long offset(int record) {
    return 5_000_000_000L + 7L * record;
  }
}
