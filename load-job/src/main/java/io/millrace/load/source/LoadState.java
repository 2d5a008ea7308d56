package io.millrace.load.source;

import java.util.List;
import java.util.Map;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/**
 * The coordinator's state. A release may add a field, but never change one.
 *
 * @param watches by collection, for each topic whose splits have been made
 * @param unassigned the splits that no reader has
 */
public record LoadState(Map<String, Watch> watches, List<LoadSplit.Stored> unassigned) {
  static final SimpleVersionedSerializer<LoadState> SERIALIZER =
      new JsonSerializer<>(LoadState.class, state -> state, state -> state);
}
