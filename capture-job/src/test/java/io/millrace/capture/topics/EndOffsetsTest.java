package io.millrace.capture.topics;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.schemas.names.Namespace;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EndOffsetsTest {
  private static EndOffsets ends(String logId, int generation, long first, long second) {
    return new EndOffsets(
        new Namespace("app", "orders"), logId, generation, Map.of(0, first, 1, second));
  }

  @ParameterizedTest
  @CsvSource({
    "x, 7, 10, 20, false",
    "x, 7, 99, 20, false",
    "x, 7, 99, 19, true",
    "y, 8, 0, 0, false",
    "y, 7, 99, 99, true",
    "y, 6, 99, 99, true"
  })
  void anyPartitionOrGenerationThatHasGoneBackIsALoss(
      String logId, int generation, long first, long second, boolean lost) {
    EndOffsets written =
        EndOffsets.furthest(
                Stream.of(ends("x", 7, 10, 5), ends("w", 6, 500, 500), ends("x", 7, 3, 20)))
            .values()
            .iterator()
            .next();

    assertThat(written.areLostFrom(ends(logId, generation, first, second))).isEqualTo(lost);
  }
}
