package io.millrace.runtime.config;

import java.io.Serializable;
import java.time.Duration;
import java.time.ZoneId;
import org.jspecify.annotations.Nullable;

/**
 * The {@code pipeline:} section.
 *
 * @param stateDir an absolute path, where embedded Flink keeps its checkpoints
 * @param frozenTables whether {@code schema.change.behavior} is {@code ignore}
 * @param metricsPort a port or a range, on which embedded Flink serves Prometheus metrics
 */
public record JobSettings(
    String name,
    String stateDir,
    int parallelism,
    Duration checkpointInterval,
    ZoneId zone,
    boolean frozenTables,
    @Nullable String metricsPort)
    implements Serializable {

  /** How long capture's records wait for their commit, unless a checkpoint comes first. */
  public Duration commitInterval() {
    return Duration.ofMillis(Math.max(100, checkpointInterval.toMillis() / 10));
  }

  /** How long Kafka lets one of capture's transactions stay open. */
  public Duration transactionTimeout() {
    Duration needed = checkpointInterval.plusSeconds(30);
    return needed.toSeconds() > 60 ? needed : Duration.ofSeconds(60);
  }
}
