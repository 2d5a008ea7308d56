package io.millrace.system.bench;

import java.util.stream.LongStream;

/** Each change's time from commit to visible. */
record Delays(long[] sortedNanos) {
  static Delays of(LongStream nanos) {
    return new Delays(nanos.sorted().toArray());
  }

  /** The least delay that this share of the changes did not exceed. */
  long percentileMillis(int percent) {
    long rank = ((long) sortedNanos.length * percent + 99) / 100;
    return Math.round(sortedNanos[(int) rank - 1] / 1e6);
  }
}
