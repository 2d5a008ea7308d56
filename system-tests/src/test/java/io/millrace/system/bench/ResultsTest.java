package io.millrace.system.bench;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

@TestInstance(TestInstance.Lifecycle.PER_METHOD)
class ResultsTest {
  private final Results results = new Results(line -> {});

  @Test
  void jsonComparesReplayWithTheBaselinesSnapshot() {
    add(Work.SNAPSHOT, Contender.MILLRACE, 2);
    add(Work.SNAPSHOT, Contender.BASELINE, 10);
    add(Work.SNAPSHOT, Contender.DEBEZIUM, 5);
    add(Work.REPLAY, Contender.MILLRACE, 1);
    add(Work.VERIFY, Contender.MILLRACE, 4);
    results.latency(Delays.of(LongStream.rangeClosed(1, 200).map(n -> (201 - n) * 1_000_000)));

    assertThat(results.json())
        .isEqualTo(
            """
            {"snapshot":{"millrace":500,"baseline":100},"replay":{"millrace":1000,"baseline":100},\
            "latency":{"p50_ms":100,"p99_ms":198}}""");
    assertThat(results.ratios()).isEqualTo(Map.of(Work.SNAPSHOT, 5.0, Work.REPLAY, 10.0));
  }

  @Test
  void jsonHasEachTablesMeanUnderEachPatternOfUpdates() {
    results.queries("recent", "millrace", 25.04);
    results.queries("recent", "limit", 10);
    results.queries("any", "millrace", 39.96);

    assertThat(results.json())
        .isEqualTo(
            """
            {"queries":{"recent":{"millrace":25.0,"limit":10.0},"any":{"millrace":40.0}}}""");
  }

  @Test
  void chartHasABarForEachWorkThatBothDid() {
    add(Work.SNAPSHOT, Contender.MILLRACE, 2);
    add(Work.SNAPSHOT, Contender.BASELINE, 8);
    add(Work.INSERTS, Contender.MILLRACE, 4);
    add(Work.INSERTS, Contender.BASELINE, 8);
    add(Work.UPDATES, Contender.MILLRACE, 1);

    assertThat(Chart.of(results.ratios()))
        .containsSubsequence(
            "snapshot", "width=\"470.0\"", "4.0×", "inserts", "width=\"235.0\"", "2.0×")
        .doesNotContain("updates");
  }

  private void add(Work work, Contender contender, double seconds) {
    results.add(work, contender, new Timing(1_000, seconds, 0, ""));
  }
}
