package io.millrace.system.bench;

import java.util.Locale;

/** Who does the work. */
enum Contender {
  MILLRACE,
  BASELINE,
  /** Discards what it reads, and only takes the snapshot. */
  DEBEZIUM,
  /** The MongoDB driver alone, discarding: what one cursor or change stream can give. */
  DRIVER;

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
