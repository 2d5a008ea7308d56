package io.millrace.runtime.config;

import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The {@code sink:} section.
 *
 * @param endpoints each host of the JDBC URL as {@code http://host:port} or {@code https://...}
 * @param options the JDBC URL's parameters, other than credentials and {@code ssl}
 */
public record SinkSettings(
    List<String> endpoints,
    String username,
    Secret password,
    Map<String, Secret> options,
    String tablePrefix,
    @Nullable String cluster,
    BatchLimits batch,
    DeletionVectors deletionVectors)
    implements Serializable {

  /** Which tables are read through a deletion vector, where the server and the table allow it. */
  public enum DeletionVectors {
    /** Those on which {@code FINAL} would have much to merge. */
    AUTO,
    ALWAYS,
    NEVER
  }

  /**
   * A micro-batch is sent when it reaches any of these.
   *
   * @param eager whether a few batches a second may be sent sooner
   */
  public record BatchLimits(int maxRows, long maxBytes, Duration maxAge, boolean eager)
      implements Serializable {}
}
