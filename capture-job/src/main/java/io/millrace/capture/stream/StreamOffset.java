package io.millrace.capture.stream;

import io.millrace.runtime.config.Selection;
import io.millrace.runtime.control.Position;
import io.millrace.runtime.control.ResyncProgress;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * A place in the change stream. Events of one cluster time always come in the same order, so it is
 * enough to count them, and by collection the counts also hold under another filter.
 *
 * @param clusterTime every event before this time has been emitted
 * @param emitted by collection, how many of that very time have
 * @param lastEvent as in {@link Position}
 */
record StreamOffset(long clusterTime, Map<String, Integer> emitted, long lastEvent) {

  static StreamOffset of(Position position) {
    Map<String, Integer> emitted = position.emitted();
    // After a token, the stream itself passes over what came before it.
    return new StreamOffset(
        position.clusterTime() + (position.token() == null ? 1 : 0),
        emitted == null ? Map.of() : emitted,
        position.lastEvent());
  }

  /** Just after a cluster time, with no event known. */
  static StreamOffset after(long clusterTime) {
    return new StreamOffset(clusterTime + 1, Map.of(), 0);
  }

  Position toPosition(String run, Selection selection, Map<String, ResyncProgress> resyncs) {
    return Position.of(run, clusterTime - 1, selection, resyncs, emitted, lastEvent);
  }

  /** The place after the events that come next. */
  StreamOffset past(List<StreamEvent> events) {
    if (events.isEmpty()) {
      return this;
    }
    StreamEvent last = events.get(events.size() - 1);
    long time = last.clusterTime();
    if (last.type() == StreamEvent.Type.INVALIDATE) {
      return new StreamOffset(time + 1, Map.of(), time);
    }
    Map<String, Integer> counts = new TreeMap<>(time == clusterTime ? emitted : Map.of());
    for (int i = events.size() - 1; i >= 0 && events.get(i).clusterTime() == time; i--) {
      counts.merge(events.get(i).namespace().toString(), 1, Integer::sum);
    }
    return new StreamOffset(time, counts, time);
  }

  /** The place once MongoDB has said that there is no other event before a time. */
  StreamOffset reaching(long time) {
    return time > clusterTime ? new StreamOffset(time, Map.of(), lastEvent) : this;
  }
}
