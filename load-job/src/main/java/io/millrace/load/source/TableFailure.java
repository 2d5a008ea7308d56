package io.millrace.load.source;

import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.schemas.types.Shape;
import java.util.List;

/**
 * Why a table could not be provisioned, and for which topics and schemas.
 *
 * @param harmless whether no document is held back by it
 */
record TableFailure(
    String reason,
    boolean harmless,
    List<TopicEntry> topics,
    List<Shape.Document> shapes,
    long atMillis) {
  private static final long RETRY_AFTER_MILLIS = 10_000;

  /**
   * Whether to try again: at once if a topic or a schema has changed, and otherwise now and then.
   */
  boolean isWorthRetrying(
      List<TopicEntry> topicsNow, List<Shape.Document> shapesNow, long nowMillis) {
    return !topics.equals(topicsNow)
        || !shapes.equals(shapesNow)
        || nowMillis - atMillis >= RETRY_AFTER_MILLIS;
  }
}
