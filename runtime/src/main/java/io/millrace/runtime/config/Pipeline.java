package io.millrace.runtime.config;

import java.io.Serializable;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A pipeline file, read and checked. It holds only the sections of the sides that were asked for.
 *
 * @param selection what {@code source:} selects, if that can be told without capture's secrets
 * @param notices one line for each key that is accepted but has no effect
 */
public record Pipeline(
    JobSettings job,
    KafkaSettings kafka,
    @Nullable SourceSettings sourceSection,
    List<Transform> transforms,
    @Nullable SinkSettings sinkSection,
    List<Route> routes,
    @Nullable Selection selection,
    List<String> notices)
    implements Serializable {

  /** A job, and with it the sections that only it reads. */
  public enum Side {
    /** Reads {@code source:} and {@code transform:}. */
    CAPTURE,
    /** Reads {@code sink:} and {@code route:}. */
    LOAD;

    /** Its name in operator ids, jar files and reports. */
    public String label() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  public String name() {
    return job.name();
  }

  public SourceSettings source() {
    return Objects.requireNonNull(sourceSection, "the file was not read for capture");
  }

  public SinkSettings sink() {
    return Objects.requireNonNull(sinkSection, "the file was not read for load");
  }
}
