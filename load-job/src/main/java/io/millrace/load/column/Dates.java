package io.millrace.load.column;

import io.millrace.load.clickhouse.ClickHouse;
import java.time.Instant;
import java.time.ZoneId;

/** The instants that a server's DateTime64 holds, and the zone in which an instant has its day. */
public record Dates(long firstMillis, long lastMillis, ZoneId zone) {
  private static final String LAST_YEAR = "9999-12-31T23:59:59.999Z";

  /** Years 1 to 9999. */
  public static Dates wide(ZoneId zone) {
    return between("0001-01-01T00:00:00Z", LAST_YEAR, zone);
  }

  /** Years 1900 to 2299, as older servers have. */
  public static Dates narrow(ZoneId zone) {
    return between("1900-01-01T00:00:00Z", "2299-12-31T23:59:59.999Z", zone);
  }

  /** Asks the server which of the two it holds, until it answers. */
  public static Dates of(ClickHouse clickHouse, ZoneId zone) {
    String sql =
        "SELECT toYear(fromUnixTimestamp64Milli(toInt64("
            + wide(zone).lastMillis
            + "), 'UTC')) AS y";
    return clickHouse.rowsWithRetry(sql).get(0).path("y").asInt() == 9999
        ? wide(zone)
        : narrow(zone);
  }

  public long clamp(long millis) {
    return Math.max(firstMillis, Math.min(lastMillis, millis));
  }

  private static Dates between(String first, String last, ZoneId zone) {
    return new Dates(Instant.parse(first).toEpochMilli(), Instant.parse(last).toEpochMilli(), zone);
  }
}
