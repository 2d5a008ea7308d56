package io.millrace.capture.stream;

import io.millrace.runtime.control.Position;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the stream's offset, and drops the events that a new cursor gives again. A cursor opens at
 * a cluster time, so it begins with those of that time that have been emitted already.
 */
final class ResumeFilter {
  private StreamOffset offset;

  /** By collection, how many events of the offset's time this cursor has yet to give again. */
  private final Map<String, Integer> repeats = new HashMap<>();

  /** A position of format 1, until the stream has passed it. Tokens sort as their events do. */
  private @Nullable BsonString storedToken;

  ResumeFilter(Position start) {
    offset = StreamOffset.of(start);
    String token = start.token();
    storedToken = token == null ? null : BsonDocument.parse(token).getString("_data");
  }

  StreamOffset offset() {
    return offset;
  }

  /** Whether the offset is still short of the position that the stream was started from. */
  boolean isBeforeItsStart() {
    return storedToken != null;
  }

  void cursorOpened() {
    repeats.clear();
    repeats.putAll(offset.emitted());
  }

  /** Those of a cursor's next events that are new. {@code token} is the cursor's after them. */
  List<StreamEvent> accept(List<StreamEvent> events, @Nullable BsonDocument token) {
    List<StreamEvent> fresh = new ArrayList<>(events.size());
    for (StreamEvent event : events) {
      if (isNew(event)) {
        fresh.add(event);
      }
    }
    offset = offset.past(fresh);
    if (storedToken != null
        && token != null
        && token.getString("_data").compareTo(storedToken) >= 0) {
      storedToken = null;
    }
    return fresh;
  }

  /** MongoDB has said that there is no other event before this time. */
  void reached(long clusterTime) {
    offset = offset.reaching(clusterTime);
  }

  /** Gives up the events until a time, since they cannot be had. */
  void skipPast(long clusterTime) {
    storedToken = null;
    offset = StreamOffset.after(clusterTime);
  }

  private boolean isNew(StreamEvent event) {
    if (storedToken != null && event.token().getString("_data").compareTo(storedToken) <= 0) {
      // Counted, so that the next position stands for the token.
      offset = isRepeat(event) ? offset : offset.past(List.of(event));
      return false;
    }
    storedToken = null;
    return !isRepeat(event);
  }

  private boolean isRepeat(StreamEvent event) {
    if (repeats.isEmpty()) {
      return false;
    }
    if (event.clusterTime() != offset.clusterTime()) {
      repeats.clear();
      return false;
    }
    return repeats.merge(event.namespace().toString(), -1, Integer::sum) >= 0;
  }
}
