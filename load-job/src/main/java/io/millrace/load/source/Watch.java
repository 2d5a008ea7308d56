package io.millrace.load.source;

import io.millrace.load.clickhouse.ServerRun;
import io.millrace.schemas.control.TopicEntry;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Whether load can have missed a delete in one topic.
 *
 * @param topicId the topic's {@link TopicEntry#logId}
 * @param loadedUpToMillis the tables have every record that was written before this time
 * @param sweepAfterMillis a sweep is due once they are loaded up to this time; 0 if none is
 * @param tables the routed names that the topic has been feeding; a savepoint may lack them
 * @param rewoundAtMillis the last entry of {@link Entries#REWINDS} that has been acted on
 * @param markedUnder the server that took the last sweep's markers, if it wrote any
 */
record Watch(
    String topicId,
    long loadedUpToMillis,
    long sweepAfterMillis,
    @Nullable Set<String> tables,
    @Nullable Long rewoundAtMillis,
    @Nullable ServerRun markedUnder) {

  /** For a topic or a table that is new to load. The table may hold rows from before. */
  static Watch first(TopicEntry topic, Set<String> tables, boolean hasRows, long nowMillis) {
    return new Watch(topic.logId(), nowMillis, hasRows ? nowMillis : 0, tables, null, null);
  }

  /** The watch once the routes have changed. A table that was away may have missed deletes. */
  Watch withTablesOf(Watch first) {
    return new Watch(
        topicId,
        loadedUpToMillis,
        Math.max(sweepAfterMillis, first.sweepAfterMillis),
        first.tables,
        rewoundAtMillis,
        markedUnder);
  }

  /**
   * The watch after a look at the topic.
   *
   * @param unread whether the topic has grown past what was known to be loaded, if only by records
   *     that are no longer there
   * @param loadedUpTo the time of the first record that is not loaded, or else the present
   */
  Watch after(boolean unread, long loadedUpTo, long tombstoneMillis, long nowMillis) {
    boolean mayHaveExpired = unread && nowMillis - loadedUpToMillis > tombstoneMillis;
    return withTimes(
        Math.max(loadedUpToMillis, loadedUpTo), mayHaveExpired ? nowMillis : sweepAfterMillis);
  }

  /** The watch once a table has gone back, to a time whose tombstones may have expired. */
  Watch rewound(long atMillis, long nowMillis) {
    return Objects.equals(rewoundAtMillis, atMillis)
        ? this
        : new Watch(topicId, loadedUpToMillis, nowMillis, tables, atMillis, markedUnder);
  }

  boolean needsSweep() {
    return sweepAfterMillis > 0 && loadedUpToMillis >= sweepAfterMillis;
  }

  /** A sweep's markers are in no topic, so loading again would not bring lost ones back. */
  boolean mayHaveLostItsSweep(@Nullable ServerRun server) {
    return markedUnder != null && server != null && !markedUnder.isSameAs(server);
  }

  /** The watch after a sweep that was due as of the given one. A later cause still stands. */
  Watch swept(Watch due) {
    boolean same = topicId.equals(due.topicId) && sweepAfterMillis == due.sweepAfterMillis;
    return same ? withTimes(loadedUpToMillis, 0) : this;
  }

  Watch markedUnder(@Nullable ServerRun server) {
    return new Watch(topicId, loadedUpToMillis, sweepAfterMillis, tables, rewoundAtMillis, server);
  }

  private Watch withTimes(long loadedUpTo, long sweepAfter) {
    return new Watch(topicId, loadedUpTo, sweepAfter, tables, rewoundAtMillis, markedUnder);
  }
}
