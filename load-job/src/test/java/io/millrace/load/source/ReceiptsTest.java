package io.millrace.load.source;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.load.clickhouse.ClickHouseProcess;
import io.millrace.load.monitor.RestartLoop;
import io.millrace.load.table.RowLookup;
import io.millrace.runtime.sql.TableName;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How far back a table is loaded again. A receipt is named by its offset. */
class ReceiptsTest {
  private static final ClickHouseProcess SERVER = new ClickHouseProcess("a", 1000);

  /** Rows at 10 and 20, a minute apart, and at 30; the first is on disk. */
  private static final Receipts BUSY =
      Receipts.none(SERVER, "t")
          .with(row(10, 0))
          .at(60_000)
          .with(row(20, 60_000))
          .with(row(30, 61_000));

  private static Receipts.Receipt row(long offset, long atMillis) {
    return new Receipts.Receipt("id", offset, offset, atMillis);
  }

  private static long trusted(
      Receipts receipts, long startedAt, String tableId, boolean lasting, long hasUpTo) {
    RowLookup table =
        new RowLookup(
            new TableName("ods", "a"), tableId, null, "_id", null, null, true, true, lasting);
    return receipts.trustedOffset(
        32,
        new ClickHouseProcess("a", startedAt),
        table,
        (row, fromBefore) -> row.offset() <= hasUpTo);
  }

  @ParameterizedTest
  @CsvSource({
    "all is there,                     1000, t, true,  30, 32",
    "the start time jitters,           1001, t, true,  30, 32",
    "put back a little,                1000, t, true,  20, 10",
    "put back far,                     1000, t, true,   0,  0",
    "a TTL may have taken the rows,    1000, t, false,  0, 32",
    "a restart may have left holes,    2000, t, true,  30, 10",
    "restored,                         2000, t, true,   0,  0",
    "restored under a TTL,             2000, t, false,  0,  0",
    "another table under the name,     1000, u, true,   0,  0"
  })
  void busyTableIsTrustedAsFarAsItsReceiptsProve(
      String what, long startedAt, String tableId, boolean lasting, long hasUpTo, long expected) {
    assertThat(trusted(BUSY, startedAt, tableId, lasting, hasUpTo)).as(what).isEqualTo(expected);
  }

  @Test
  void tableThatHasBeenIdleIsNotLoadedAgainAfterARestart() {
    Receipts idle = BUSY.at(120_000).at(121_000);

    assertThat(BUSY.at(120_000).hasUnsettled()).isTrue();
    assertThat(idle.hasUnsettled()).isFalse();
    assertThat(trusted(idle, 2000, "t", true, 30)).isEqualTo(32);
    assertThat(trusted(idle, 2000, "t", true, 20)).isZero();
  }

  @Test
  void rowsOfARebuiltTableHaveToSettleAgain() {
    Receipts rebuilt = BUSY.at(120_000).at(121_000).refilled(SERVER, "u", 130_000);

    assertThat(trusted(rebuilt, 2000, "u", true, 30)).isZero();
    assertThat(trusted(rebuilt.at(190_000), 2000, "u", true, 30)).isEqualTo(32);
  }

  @Test
  void onlyFrequentRestartsAreALoop() {
    RestartLoop loop = new RestartLoop();
    LongStream.range(0, 5).forEach(second -> loop.failed(0, second * 1000));
    loop.failed(1, 5000);
    assertThat(loop.problem(5000)).isEmpty();

    loop.failed(0, 5000);

    assertThat(loop.problem(5000)).isPresent();
    assertThat(loop.problem(30_000)).isEmpty();
  }
}
