package io.millrace.runtime.check;

/**
 * The outcome of one prerequisite check.
 *
 * @param subject what was checked, such as "MongoDB" or a table's name
 * @param fix what to do about it; empty when there is nothing to do
 */
public record Finding(Level level, String subject, String message, String fix) {
  /** How much a finding matters. */
  public enum Level {
    OK,
    /** The pipeline runs, but gives up part of a promise or is at risk. */
    WARNING,
    /** A server does not answer. The check fails, and a job waits. */
    UNREACHABLE,
    /** The check fails, and a job refuses to start. */
    FAILED
  }

  public static Finding ok(String subject, String message) {
    return new Finding(Level.OK, subject, message, "");
  }

  public static Finding warning(String subject, String message, String fix) {
    return new Finding(Level.WARNING, subject, message, fix);
  }

  public static Finding unreachable(String subject, String message, String fix) {
    return new Finding(Level.UNREACHABLE, subject, message, fix);
  }

  public static Finding failed(String subject, String message, String fix) {
    return new Finding(Level.FAILED, subject, message, fix);
  }
}
