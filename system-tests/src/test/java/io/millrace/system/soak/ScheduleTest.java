package io.millrace.system.soak;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ScheduleTest {
  @Test
  void seedDecidesTheSchedule() {
    assertThat(Schedule.full(1)).isEqualTo(Schedule.full(1)).isNotEqualTo(Schedule.full(2));
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3, 4, 5})
  void everyFaultComesAndNoTargetIsStruckTwiceAtOnce(long seed) {
    Schedule schedule = Schedule.full(seed);

    assertThat(schedule.faults()).hasSize(226).contains(Fault.values());
    assertThat(schedule.rounds())
        .allSatisfy(
            round ->
                assertThat(round.strikes())
                    .extracting(strike -> strike.fault().target())
                    .doesNotHaveDuplicates());
  }
}
