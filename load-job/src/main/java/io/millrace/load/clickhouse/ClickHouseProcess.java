package io.millrace.load.clickhouse;

import com.fasterxml.jackson.databind.JsonNode;
import io.millrace.runtime.retry.RestartException;

/**
 * One ClickHouse process, from its start to its end. What it has acknowledged stays for that long.
 *
 * @param id the server's own, which a restart keeps
 */
public record ClickHouseProcess(String id, long startedAtSeconds) {
  /** The start is worked out from two clocks, each in whole seconds. */
  private static final long JITTER_SECONDS = 2;

  public static ClickHouseProcess of(ClickHouse clickHouse) {
    JsonNode row =
        clickHouse
            .rows("SELECT serverUUID() AS id, toUnixTimestamp(now()) - uptime() AS started")
            .get(0);
    return new ClickHouseProcess(row.path("id").asText(), row.path("started").asLong());
  }

  public boolean isSameAs(ClickHouseProcess other) {
    return id.equals(other.id)
        && Math.abs(startedAtSeconds - other.startedAtSeconds) <= JITTER_SECONDS;
  }

  /** Whether this can be the same server as an earlier run, started again. */
  public boolean isRestartOf(ClickHouseProcess earlier) {
    return id.equals(earlier.id) && startedAtSeconds > earlier.startedAtSeconds;
  }

  /** Throws unless this process is still the one that answers. */
  public void require(ClickHouseProcess now) {
    if (!isSameAs(now)) {
      throw new RestartException("ClickHouse has restarted, and may have lost its last rows.");
    }
  }
}
