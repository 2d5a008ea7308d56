package io.millrace.load.tune;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class VectorPolicyTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      # rows     | merged     | in use | pays off
      400000     | 400000     | false  | false
      5000000    | 5000000    | false  | true
      5000000    | 250000     | true   | false
      5000000    | 1000000    | false  | false
      5000000    | 1000000    | true   | true
      900000000  | 900000000  | true   | false
      """)
  void vectorIsForLargeTablesWhosePartsOverlap(
      long rows, long merged, boolean inUse, boolean pays) {
    assertThat(VectorPolicy.paysOff(rows, merged, inUse)).isEqualTo(pays);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      # unsettled | late  | in use | usable
      8000        | 0     | false  | true
      80000       | 0     | false  | false
      80000       | 0     | true   | true
      20000       | 20000 | true   | false
      """)
  void viewGoesBackToFinalWhileManyRowsAreUnsettled(
      long unsettled, long late, boolean inUse, boolean usable) {
    assertThat(VectorPolicy.isUsable(new VectorPolicy.Census(unsettled, late, 0), inUse))
        .isEqualTo(usable);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      # unsettled | late | old    | seconds since | took | due
      900         | 0    | 900    | 30            | 1    | false
      900         | 0    | 900    | 60            | 1    | true
      0           | 0    | 0      | 3600          | 1    | false
      1           | 1    | 0      | 20            | 1    | true
      7000        | 0    | 2000   | 10            | 1    | false
      7000        | 0    | 2000   | 15            | 1    | true
      12000       | 0    | 7000   | 10            | 2    | true
      900000      | 0    | 900000 | 10            | 10   | true
      900000      | 0    | 900000 | 1             | 0    | false
      """)
  void roundsComeAsOftenAsTheyAreNeededAndCanBeAfforded(
      long unsettled, long late, long old, int since, int took, boolean due) {
    assertThat(
            VectorPolicy.isRoundDue(
                new VectorPolicy.Census(unsettled, late, old),
                Duration.ofSeconds(since),
                Duration.ofSeconds(took)))
        .isEqualTo(due);
  }

  @ParameterizedTest
  @CsvSource({
    "5000000, 0, true",
    "5000000, 4000000, false",
    "1000, 0, false",
    "900000000, 0, false"
  })
  void tableIsCompactedOnceItHasDoubled(long rows, long before, boolean due) {
    assertThat(VectorPolicy.isCompactionDue(rows, before)).isEqualTo(due);
  }
}
