package io.millrace.system.bench;

import java.util.EnumSet;
import java.util.Locale;
import java.util.Set;

/** What can be measured. */
enum Work {
  SNAPSHOT,
  INSERTS,
  UPDATES,
  REPLAY,

  VERIFY,
  RESYNC,
  LATENCY,
  QUERIES,
  SHAPES,
  SCALE,
  COLLECTIONS;

  /** What runs unless others are named. The last three take much time and disk. */
  static Set<Work> usual() {
    return EnumSet.range(SNAPSHOT, QUERIES);
  }

  /** The works whose figure is a multiple of the baseline's. */
  static Set<Work> compared() {
    return EnumSet.range(SNAPSHOT, REPLAY);
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
