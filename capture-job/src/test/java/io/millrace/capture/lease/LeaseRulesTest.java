package io.millrace.capture.lease;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.capture.TestValues;
import io.millrace.capture.mongo.ClusterIdentity;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LeaseRulesTest {
  private static final ClusterIdentity CLUSTER = new ClusterIdentity("c", List.of());

  private static Owner owner(String instance, String term, long claimedAt) {
    return new Owner(instance, "s", term, "run", 4, CLUSTER, claimedAt);
  }

  @ParameterizedTest
  @CsvSource({"0, 10000", "4000, 6000", "9000, 3000", "60000, 3000", "60001, 0", "-50000, 10000"})
  void heartbeatMustStandStillForWhatIsLeftOfTenSeconds(long ageMillis, long waitMillis) {
    assertThat(LeaseRules.silenceNeeded(1_000_000 - ageMillis, 1_000_000)).hasMillis(waitMillis);
  }

  @ParameterizedTest
  @CsvSource({
    "me, mine, 50, HELD",
    "me, later, 60, LAPSED",
    "me, earlier, 40, LAPSED",
    "rival, later, 60, TAKEN",
    "rival, earlier, 40, LAPSED",
    ", , 0, LAPSED"
  })
  void onlyALaterClaimOfAnotherJobEndsThisOne(
      String instance, String term, long claimedAt, LeaseRules.Standing standing) {
    assertThat(
            LeaseRules.standing(
                owner("me", "mine", 50),
                Optional.ofNullable(instance).map(it -> owner(it, term, claimedAt))))
        .isEqualTo(standing);
  }

  @ParameterizedTest
  @CsvSource({"2, 900, 4, 900", "8, 900, 8, 900", "0, 20, 4, 51"})
  void successorFencesEveryWriterAndIsLaterWhateverItsClock(
      int writers, long now, int fenced, long claimedAt) {
    Owner next =
        LeaseRules.successor(
            Optional.of(owner("old", "t", 50)),
            new JobIdentity("new", "s2"),
            "run",
            writers,
            CLUSTER,
            now);

    assertThat(next.transactionalIds()).isEqualTo(fenced);
    assertThat(next.claimedAtMillis()).isEqualTo(claimedAt);
    assertThat(next.term()).isNotEqualTo("t");
  }

  @ParameterizedTest
  @CsvSource({
    "a, k, a, x, true",
    "a, k, b, k, false",
    ", k, b, k, true",
    ", k, , x, false",
    ", , b, x, true"
  })
  void clusterIsKnownByItsIdOrElseByItsMarks(
      String id, String mark, String otherId, String otherMark, boolean same) {
    assertThat(
            new ClusterIdentity(id, TestValues.words(mark))
                .isSameAs(new ClusterIdentity(otherId, TestValues.words(otherMark))))
        .isEqualTo(same);
  }
}
