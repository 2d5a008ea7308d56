package io.millrace.capture.read;

import io.millrace.schemas.Namespace;
import io.millrace.schemas.control.Position;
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
public record Committed(
    String term,
    Position position,
    Map<String, Chunk.Progress> chunks,
    Map<String, Integer> whole,
    Map<String, String> answers) {

  /** The collections whose snapshot was cut short, because the file stopped selecting them. */
  Set<Namespace> skipped() {
    return chunks.values().stream()
        .flatMap(chunk -> Stream.ofNullable(chunk.skipped()))
        .collect(Collectors.toSet());
  }
}
