package io.millrace.capture.change;

import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.control.Position;
import io.millrace.schemas.names.Namespace;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What Kafka had committed for a run when a term began.
 *
 * @param chunks by name
 * @param whole by collection, as on the control topic
 * @param answers by collection, as on the control topic
 */
public record CommittedProgress(
    String term,
    Position position,
    Map<String, ChunkProgress> chunks,
    Map<String, Integer> whole,
    Map<String, String> answers) {

  /** Reads it from a view of committed entries, for the run that starts at {@code origin}. */
  public static CommittedProgress read(ControlTopic committed, String term, Position origin) {
    Map<String, ChunkProgress> chunks = new HashMap<>(committed.all(ChunkProgress.ENTRIES));
    chunks.values().removeIf(progress -> !progress.run().equals(origin.run()));
    return new CommittedProgress(
        term,
        committed
            .get(Entries.POSITION, Position.NAME)
            .filter(it -> it.run().equals(origin.run()))
            .orElse(origin),
        chunks,
        committed.all(Entries.WHOLE),
        committed.all(Entries.ANSWERS));
  }

  /** The collections whose snapshot was cut short, because the file stopped selecting them. */
  public Set<Namespace> skipped() {
    return chunks.values().stream()
        .flatMap(chunk -> Stream.ofNullable(chunk.skipped()))
        .collect(Collectors.toSet());
  }
}
