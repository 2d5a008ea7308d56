package io.millrace.capture.lease;

import io.millrace.capture.mongo.ClusterIdentity;
import io.millrace.runtime.control.Report;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;

/** Decides who may write a pipeline's topics. */
final class LeaseRules {
  /** How far two machines' clocks may differ before a live heartbeat is taken for an old one. */
  private static final long CLOCK_SKEW_MILLIS = 60_000;

  /** A few beats are always waited for, so that a slow clock does not pass for silence. */
  private static final long MIN_WAIT_MILLIS = 3000;

  /** What has become of a claim. */
  enum Standing {
    HELD,
    /** Another job has claimed the pipeline since. */
    TAKEN,
    /** The control topic has gone back, or names another start of this job. */
    LAPSED
  }

  private LeaseRules() {}

  /** How long another job's heartbeat must stay as it is before that job counts as gone. */
  static Duration silenceNeeded(long heartbeatAtMillis, long nowMillis) {
    long age = nowMillis - heartbeatAtMillis;
    return Duration.ofMillis(
        age > CLOCK_SKEW_MILLIS
            ? 0
            : Math.min(Report.STALE_MILLIS, Math.max(MIN_WAIT_MILLIS, Report.STALE_MILLIS - age)));
  }

  /** The next claim is later than the last whatever the clocks say, and fences all its writers. */
  static Owner successor(
      Optional<Owner> earlier,
      JobIdentity job,
      String run,
      int transactionalIds,
      ClusterIdentity cluster,
      long nowMillis) {
    return new Owner(
        job.instance(),
        job.submission(),
        UUID.randomUUID().toString(),
        run,
        Math.max(transactionalIds, earlier.map(Owner::transactionalIds).orElse(0)),
        cluster,
        Math.max(nowMillis, earlier.map(Owner::claimedAtMillis).orElse(0L) + 1));
  }

  static Standing standing(Owner mine, Optional<Owner> recorded) {
    // An earlier owner is no rival: the control topic has gone back.
    if (recorded
        .filter(
            it ->
                !it.instance().equals(mine.instance())
                    && it.claimedAtMillis() > mine.claimedAtMillis())
        .isPresent()) {
      return Standing.TAKEN;
    }
    return recorded.filter(it -> it.term().equals(mine.term())).isPresent()
        ? Standing.HELD
        : Standing.LAPSED;
  }
}
