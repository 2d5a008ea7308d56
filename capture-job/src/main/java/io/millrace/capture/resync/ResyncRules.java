package io.millrace.capture.resync;

import io.millrace.runtime.control.Position;
import io.millrace.runtime.control.ResyncProgress;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.schemas.names.Namespace;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** When a topic is owed a resync, and what one that has ended proves. */
public final class ResyncRules {
  /** What a topic with no resync under way needs when the stream first follows it. */
  public enum Need {
    NOTHING,
    RESYNC,
    /** The snapshot, or the stream from its collection's creation, has given it every document. */
    MARK_WHOLE
  }

  private ResyncRules() {}

  /**
   * Whether the file has come to select a collection that the stream or the snapshot passed over.
   */
  public static boolean wasAdded(
      Namespace collection, Position position, Set<Namespace> skippedBySnapshot) {
    // Once the stream has a position, that says what was selected and what is still owed.
    return !position.selection().includes(collection)
        || (!position.hasStreamed() && skippedBySnapshot.contains(collection));
  }

  /** The resync to go on with after a restart. One of another generation has nothing to fill. */
  public static Optional<ResyncProgress> unfinished(TopicEntry topic, Position position) {
    return Optional.ofNullable(position.resyncs().get(topic.namespace().toString()))
        .filter(it -> it.generation() == topic.generation());
  }

  /**
   * @param wholeIn the generation in which the topic has been whole, if it has
   * @param incomplete whether it began without its documents, or its collection is in doubt
   */
  public static Need needOf(TopicEntry topic, @Nullable Integer wholeIn, boolean incomplete) {
    if (wholeIn != null && wholeIn == topic.generation()) {
      return Need.NOTHING;
    }
    if (topic.needsResync()) {
      return Need.RESYNC;
    }
    return incomplete ? Need.NOTHING : Need.MARK_WHOLE;
  }

  /** A snapshot filter keeps from a partial topic the documents that it began without. */
  static boolean leavesWhole(ResyncProgress ended, boolean filtered, boolean beganPartial) {
    return ended.next() == null && !(filtered && beganPartial);
  }

  /** Under a cap on the rate, which is otherwise 0, a step is a quarter of a second's documents. */
  static int stepSize(int rate, int batchSize) {
    return rate == 0 ? batchSize : Math.max(1, Math.min(batchSize, rate / 4));
  }
}
