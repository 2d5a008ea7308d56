package io.millrace.load.source;

import io.millrace.load.clickhouse.ClickHouseProcess;
import io.millrace.load.table.RowLookup;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Rows that one table has acknowledged from one partition. Looking them up later tells whether the
 * table has gone back, and how far. They are stored in checkpoints.
 *
 * @param server the process that acknowledged them; absent for a table with replicas
 * @param tableId the server's own id for the table
 * @param settled a row that has been stored for long enough to be on disk, as all before it are
 * @param settling the row that is to be the next such
 */
record Receipts(
    @Nullable ClickHouseProcess server,
    String tableId,
    @Nullable Receipt settled,
    @Nullable Receipt settling,
    @Nullable Receipt latest) {

  /** ClickHouse does not sync an insert, and Linux writes it out within 35 seconds. */
  static final long SETTLE_MILLIS = 60_000;

  /** A row, and the offset up to which the table had been loaded with it. */
  record Receipt(String id, long version, long offset, long atMillis) {}

  /** Whether the table has a receipt's document, in that version or a later one. */
  interface Lookup {
    /** With {@code fromBefore}, a version above the bookmark's does not count. */
    boolean has(Receipt receipt, boolean fromBefore);
  }

  static Receipts none(@Nullable ClickHouseProcess server, String tableId) {
    return new Receipts(server, tableId, null, null, null);
  }

  /** Whether there is a row that a power failure could still take. */
  boolean hasUnsettled() {
    return settling != null;
  }

  Receipts with(Receipt row) {
    return new Receipts(server, tableId, settled, settling == null ? row : settling, row);
  }

  /** The receipts at a time when the server that gave them is known to be running. */
  Receipts at(long nowMillis) {
    if (settling == null || nowMillis - settling.atMillis() < SETTLE_MILLIS) {
      return this;
    }
    return new Receipts(server, tableId, settling, settling.equals(latest) ? null : latest, latest);
  }

  /** The receipts for a table that has just been filled again with the same rows. */
  Receipts refilled(@Nullable ClickHouseProcess now, String table, long nowMillis) {
    Receipts none = none(now, table);
    return latest == null
        ? none
        : none.with(new Receipt(latest.id(), latest.version(), latest.offset(), nowMillis));
  }

  /** The receipts that still hold once loading has gone back to an offset. */
  Receipts upTo(long offset, @Nullable ClickHouseProcess now, String table) {
    if (latest != null && latest.offset() <= offset) {
      return new Receipts(now, table, settled, settling, latest);
    }
    Receipt kept = settled != null && settled.offset() <= offset ? settled : null;
    return new Receipts(now, table, kept, null, kept);
  }

  /** Whether the server has been restarted since, or the table put back under it. */
  boolean areFromBefore(@Nullable ClickHouseProcess now, RowLookup table) {
    return !table.continues(tableId) || hasRestarted(now);
  }

  boolean hasRestarted(@Nullable ClickHouseProcess now) {
    return server != null && now != null && !server.isSameAs(now);
  }

  long settledOffset() {
    return settled == null ? 0 : settled.offset();
  }

  /** The offset up to which the table can be trusted, of those up to which it was loaded. */
  long trustedOffset(long loaded, @Nullable ClickHouseProcess now, RowLookup table, Lookup lookup) {
    if (areFromBefore(now, table)) {
      // A power failure can take any recent insert and leave a later one. Inserts may also have
      // reached this server before load knew that it was another, and those prove nothing.
      if (settled == null || oldestFirst().stream().noneMatch(it -> lookup.has(it, true))) {
        return 0;
      }
      return settling == null ? loaded : settled.offset();
    }
    if (!table.lasting()) {
      return loaded;
    }
    // Oldest first: load may have gone on inserting into a table that was put back under it.
    long trusted = 0;
    for (Receipt receipt : oldestFirst()) {
      if (!lookup.has(receipt, false)) {
        return trusted;
      }
      trusted = receipt.equals(settled) ? receipt.offset() : trusted;
    }
    return loaded;
  }

  List<Receipt> oldestFirst() {
    return Stream.of(settled, settling, latest).filter(Objects::nonNull).distinct().toList();
  }
}
