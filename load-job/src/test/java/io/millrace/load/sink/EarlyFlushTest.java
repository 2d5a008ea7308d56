package io.millrace.load.sink;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EarlyFlushTest {
  private static final long NOW = 1_000_000;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      # what                  | ms since it grew | ms since its change | sent
      a live change           | 0                | 200                 | true
      a backlog               | 100              | 60000               | false
      the end of a backlog    | 400              | 60000               | true
      """)
  void onlyWhatSomeoneWaitsForIsSentEarly(String what, long grew, long changed, boolean sent) {
    var batch = new EarlyFlush.Candidate<>(what, NOW - 500, NOW - grew, NOW - changed);

    assertThat(new EarlyFlush().choose(Stream.of(batch), NOW).isPresent()).isEqualTo(sent);
  }

  @Test
  void fiveHundredBusyTablesGetSevenEarlyBatchesASecondAndTheOldestGoesFirst() {
    EarlyFlush early = new EarlyFlush();
    List<Integer> sent = new ArrayList<>();

    for (long now = NOW; now < NOW + 1000; now += 25) {
      early
          .choose(
              IntStream.range(0, 500)
                  .filter(table -> !sent.contains(table))
                  .mapToObj(table -> new EarlyFlush.Candidate<>(table, NOW - table, NOW, NOW)),
              now)
          .ifPresent(sent::add);
    }

    assertThat(sent).containsExactly(499, 498, 497, 496, 495, 494, 493);
  }
}
