package io.millrace.load.tune;

import java.time.Duration;

/** Decides when a table's deletion vector is worth keeping up, and when its view should use it. */
final class VectorPolicy {
  /** Below this, {@code FINAL} merges them in about the time that the vector's sub-queries take. */
  static final long MIN_MERGED_ROWS = 500_000;

  /** Each round reads a column of the whole table, and the first takes one for each slice. */
  static final long MAX_ROWS = 200_000_000;

  /** Every query compares these rows, so with more even a look-up by id would be slow. */
  private static final long MAX_UNSETTLED = 100_000;

  /** A late row also costs each query a look-up. */
  private static final int LATE_WEIGHT = 10;

  private static final long MIN_ROUND_ROWS = 1_000;
  private static final Duration MIN_PAUSE = Duration.ofSeconds(5);
  private static final Duration LONG_PAUSE = Duration.ofMinutes(1);

  /**
   * A table's unsettled rows.
   *
   * @param old those that could be settled now
   */
  record Census(long unsettled, long late, long old) {
    private long weight() {
      return unsettled + LATE_WEIGHT * late;
    }
  }

  private VectorPolicy() {}

  /**
   * The vector costs a little for every row, and {@code FINAL} three times that for each that it
   * merges. It is easier to keep than to get, so that a table does not flap.
   */
  static boolean paysOff(long rows, long mergedRows, boolean inUse) {
    return rows <= MAX_ROWS && mergedRows * (inUse ? 2 : 1) >= Math.max(MIN_MERGED_ROWS, rows / 3);
  }

  /**
   * A snapshot leaves a few large parts that overlap, and that ClickHouse may never merge. Doing so
   * each time that a table has doubled writes each row only twice more.
   */
  static boolean isCompactionDue(long rows, long rowsBefore) {
    return rows >= Math.max(MIN_MERGED_ROWS, 2 * rowsBefore) && rows <= MAX_ROWS;
  }

  static boolean isUsable(Census census, boolean inUse) {
    return census.weight() <= (inUse ? MAX_UNSETTLED : MAX_UNSETTLED / 2);
  }

  /** Rounds take a sixteenth of the time, and up to half as the vector falls behind. */
  static boolean isRoundDue(Census census, Duration sinceLast, Duration lastTook) {
    int times = !isUsable(census, false) ? 1 : census.old < 5 * MIN_ROUND_ROWS ? 15 : 4;
    Duration pause = lastTook.multipliedBy(times);
    long enough = sinceLast.compareTo(LONG_PAUSE) < 0 ? MIN_ROUND_ROWS : 1;
    return (census.old >= enough || census.late > 0)
        && sinceLast.compareTo(pause) >= 0
        && sinceLast.compareTo(MIN_PAUSE) >= 0;
  }
}
