package io.millrace.load.source;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.millrace.load.monitor.TombstoneHorizon;
import java.util.List;
import java.util.Map;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/**
 * The enumerator's state. A release may add a field, but never change one.
 *
 * @param horizons by collection, for each topic whose splits have been made
 * @param unassigned the splits that no reader has
 */
public record LoadState(
    @JsonProperty("watches") Map<String, TombstoneHorizon> horizons,
    List<LoadSplit.Stored> unassigned) {
  static final SimpleVersionedSerializer<LoadState> SERIALIZER =
      new JsonSerializer<>(LoadState.class, state -> state, state -> state);
}
