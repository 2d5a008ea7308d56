package io.millrace.runtime.control;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What one part of a job says of itself, every second.
 *
 * @param parallelism how many subtasks of this part there should be
 * @param problem why it is not making progress
 * @param collections by name; {@link #JOB} holds what is not about one collection. The others are
 *     entries of their own, which {@link Reports} adds.
 * @param start new each time that the part starts; absent in format 1
 */
public record Report(
    long atMillis,
    int parallelism,
    boolean stopped,
    @Nullable String problem,
    Map<String, Section> collections,
    @Nullable String start) {

  public static final String JOB = "";

  /** A report older than this is from a part that is no longer running. */
  public static final long STALE_MILLIS = 10_000;

  /**
   * The metrics of one collection.
   *
   * @param figures by metric name
   * @param misfits by field
   * @param errors by what each is about
   * @param warnings the same; absent in format 1
   */
  public record Section(
      Map<String, Long> figures,
      Map<String, Long> misfits,
      Map<String, String> errors,
      @Nullable Map<String, List<String>> warnings) {
    public boolean hasSameMessagesAs(Section other) {
      return errors.equals(other.errors) && Objects.equals(warnings, other.warnings);
    }
  }

  public boolean liveAt(long nowMillis) {
    return !stopped && nowMillis - atMillis < STALE_MILLIS;
  }
}
