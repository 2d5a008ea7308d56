package io.millrace.load.source;

import io.millrace.schemas.control.TopicEntry;

/**
 * Whether load can have missed a delete in one topic.
 *
 * @param loadedUpToMillis the tables have every record that was written before this time
 * @param sweepAfterMillis a sweep is due once they are loaded up to this time; 0 if none is
 */
record Watch(String topicId, long loadedUpToMillis, long sweepAfterMillis) {
  /** For a topic that is new to load, whose tables may hold rows from before it. */
  static Watch first(TopicEntry topic, boolean hasRows, long nowMillis) {
    return new Watch(topic.topicId(), nowMillis, hasRows ? nowMillis : 0);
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
    return new Watch(
        topicId,
        Math.max(loadedUpToMillis, loadedUpTo),
        mayHaveExpired ? nowMillis : sweepAfterMillis);
  }

  boolean needsSweep() {
    return sweepAfterMillis > 0 && loadedUpToMillis >= sweepAfterMillis;
  }

  /** The watch after a sweep that was due as of the given one. A later cause still stands. */
  Watch swept(Watch due) {
    boolean same = topicId.equals(due.topicId) && sweepAfterMillis == due.sweepAfterMillis;
    return same ? new Watch(topicId, loadedUpToMillis, 0) : this;
  }
}
