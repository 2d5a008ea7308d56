package io.millrace.runtime.check;

import com.fasterxml.jackson.annotation.JsonIgnore;

/**
 * The outcome of one prerequisite check.
 *
 * @param subject what was checked, such as "MongoDB" or a table's name
 * @param fix what to do about it; empty when there is nothing to do
 * @param local whether it is about one collection or table, and so need not stop the others
 */
public record Finding(
    Level level, String subject, String message, String fix, @JsonIgnore boolean local) {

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

  public Finding(Level level, String subject, String message, String fix) {
    this(level, subject, message, fix, false);
  }

  public Finding asLocal() {
    return new Finding(level, subject, message, fix, true);
  }

  /** The finding for a job that goes on without the collection or table that it is about. */
  public Finding tolerated() {
    return local && level == Level.FAILED ? warning(subject, message, fix) : this;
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
