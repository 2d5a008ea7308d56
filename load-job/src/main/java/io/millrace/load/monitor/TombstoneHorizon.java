package io.millrace.load.monitor;

import io.millrace.load.clickhouse.ClickHouseProcess;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.kafka.TopicEntry;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Whether load can have missed a delete in one topic, because its tombstone expired before it was
 * read. It is stored in checkpoints.
 *
 * @param topicId the topic's {@link TopicEntry#logId}
 * @param loadedUpToMillis the tables have every record that was written before this time
 * @param sweepAfterMillis a sweep is due once they are loaded up to this time; 0 if none is
 * @param tables the routed names that the topic has been feeding
 * @param rewoundAtMillis the last entry of {@link Entries#REWINDS} that has been acted on
 * @param markedUnder the server that took the last sweep's markers, if it wrote any
 */
public record TombstoneHorizon(
    String topicId,
    long loadedUpToMillis,
    long sweepAfterMillis,
    Set<String> tables,
    @Nullable Long rewoundAtMillis,
    @Nullable ClickHouseProcess markedUnder) {

  /** For a topic or a table that is new to load. The table may hold rows from before. */
  public static TombstoneHorizon first(
      TopicEntry topic, Set<String> tables, boolean hasRows, long nowMillis) {
    return new TombstoneHorizon(
        topic.logId(), nowMillis, hasRows ? nowMillis : 0, tables, null, null);
  }

  /** The horizon once the routes have changed. A table that was away may have missed deletes. */
  public TombstoneHorizon withTablesOf(TombstoneHorizon first) {
    return new TombstoneHorizon(
        topicId,
        loadedUpToMillis,
        Math.max(sweepAfterMillis, first.sweepAfterMillis),
        first.tables,
        rewoundAtMillis,
        markedUnder);
  }

  /**
   * The horizon after a look at the topic.
   *
   * @param unread whether the topic has grown past what was known to be loaded, if only by records
   *     that are no longer there
   * @param loadedUpTo the time of the first record that is not loaded, or else the present
   */
  public TombstoneHorizon after(
      boolean unread, long loadedUpTo, long tombstoneMillis, long nowMillis) {
    boolean mayHaveExpired = unread && nowMillis - loadedUpToMillis > tombstoneMillis;
    return withTimes(
        Math.max(loadedUpToMillis, loadedUpTo), mayHaveExpired ? nowMillis : sweepAfterMillis);
  }

  /** The horizon once a table has gone back, to a time whose tombstones may have expired. */
  public TombstoneHorizon rewound(long atMillis, long nowMillis) {
    return Objects.equals(rewoundAtMillis, atMillis)
        ? this
        : new TombstoneHorizon(topicId, loadedUpToMillis, nowMillis, tables, atMillis, markedUnder);
  }

  public boolean needsSweep() {
    return sweepAfterMillis > 0 && loadedUpToMillis >= sweepAfterMillis;
  }

  /** A sweep's markers are in no topic, so loading again would not bring lost ones back. */
  boolean mayHaveLostItsSweep(@Nullable ClickHouseProcess server) {
    return markedUnder != null && server != null && !markedUnder.isSameAs(server);
  }

  /** The horizon after a sweep that was due as of the given one. A later cause still stands. */
  public TombstoneHorizon swept(TombstoneHorizon due) {
    boolean same = topicId.equals(due.topicId) && sweepAfterMillis == due.sweepAfterMillis;
    return same ? withTimes(loadedUpToMillis, 0) : this;
  }

  TombstoneHorizon markedUnder(@Nullable ClickHouseProcess server) {
    return new TombstoneHorizon(
        topicId, loadedUpToMillis, sweepAfterMillis, tables, rewoundAtMillis, server);
  }

  private TombstoneHorizon withTimes(long loadedUpTo, long sweepAfter) {
    return new TombstoneHorizon(
        topicId, loadedUpTo, sweepAfter, tables, rewoundAtMillis, markedUnder);
  }
}
