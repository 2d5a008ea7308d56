package io.millrace.capture.source;

import io.millrace.capture.topics.EndOffsets;
import io.millrace.capture.topics.Lineage;
import io.millrace.capture.topics.Masks;
import io.millrace.schemas.control.ControlTopic;
import io.millrace.schemas.control.Entries;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * What capture has seen of Kafka, kept in Flink's state because Kafka cannot vouch for itself. This
 * is a stored format.
 *
 * @param lineages as on the control topic, with {@code uuids}
 */
record Memory(List<EndOffsets> ends, Map<String, Lineage> lineages, Map<String, String> uuids) {
  static final Memory NONE = new Memory(List.of(), Map.of(), Map.of());

  /** Puts back what masking needs, where the control topic has lost it. */
  void restoreLineages(ControlTopic control) {
    restore(control, Lineage.ENTRIES, lineages);
    restore(control, Masks.UUIDS, uuids);
  }

  private static <T> void restore(ControlTopic control, Entries<T> entries, Map<String, T> known) {
    Map<String, T> lost = new HashMap<>(known);
    lost.keySet().removeAll(control.all(entries).keySet());
    control.putAll(entries, lost);
  }
}
