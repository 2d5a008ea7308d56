package io.millrace.load.repair;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.route.Destination;
import io.millrace.load.table.Ddl;
import io.millrace.load.table.TableCatalog;
import java.time.Duration;

/**
 * Keeps load from inserting into a table, for as long as a replay goes on renewing it. Not
 * thread-safe.
 */
final class InsertPause {
  /** Load is held for this long at most after the replay dies or gets stuck. */
  private static final Duration LENGTH = Duration.ofSeconds(15);

  /** Less than the length, since the server counts whole seconds. */
  private static final Duration CERTAIN = LENGTH.minusSeconds(2);

  private static final Duration RENEW_AFTER = LENGTH.dividedBy(3);

  /**
   * Where one insert outlasts the pause, no pass is whole. Going on loses nothing, since load reads
   * on from where the replay ended, but a reader may miss the newest rows for a moment.
   */
  private static final int MAX_PASSES = 3;

  private final ClickHouse clickHouse;
  private final Destination destination;
  private boolean taken;
  private boolean lapsed;
  private long renewedAtNanos;

  InsertPause(ClickHouse clickHouse, Destination destination) {
    this.clickHouse = clickHouse;
    this.destination = destination;
  }

  /**
   * Does some work with the table held from its start to its end, repeating it until that is so.
   */
  void during(Runnable work) {
    int passes = 0;
    do {
      renew();
      taken = true;
      lapsed = false;
      work.run();
      renew();
    } while (lapsed && ++passes < MAX_PASSES);
    taken = false;
  }

  /** Lets load go on at once, after work that has failed. */
  void lift() {
    if (new TableCatalog(clickHouse).find(destination, destination.storage()).isPresent()) {
      clickHouse.executeWithRetry(new Ddl(clickHouse.cluster()).pause(destination.storage(), 0));
    }
  }

  /** The work calls this often. */
  void keep() {
    if (taken && System.nanoTime() - renewedAtNanos > RENEW_AFTER.toNanos()) {
      renew();
    }
  }

  private void renew() {
    long start = System.nanoTime();
    if (new TableCatalog(clickHouse).find(destination, destination.storage()).isPresent()) {
      long now =
          clickHouse
              .rowsWithRetry("SELECT toUnixTimestamp(now()) AS now")
              .get(0)
              .path("now")
              .asLong();
      clickHouse.executeWithRetry(
          new Ddl(clickHouse.cluster()).pause(destination.storage(), now + LENGTH.toSeconds()));
    }
    lapsed |= System.nanoTime() - renewedAtNanos > CERTAIN.toNanos();
    renewedAtNanos = start;
  }
}
