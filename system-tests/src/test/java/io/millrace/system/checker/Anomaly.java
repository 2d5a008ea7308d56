package io.millrace.system.checker;

/** One way in which a copy differs from MongoDB. */
public record Anomaly(Kind kind, String description) {
  /** The four ways to break the promise. */
  public enum Kind {
    /** MongoDB has it, and the copy does not. */
    LOST,
    /** The copy has other values than MongoDB. */
    STALE,
    /** The copy has it, and MongoDB does not. */
    REVIVED,
    /** The copy has it more often than MongoDB. */
    DUPLICATE
  }

  @Override
  public String toString() {
    return kind + ": " + description;
  }
}
