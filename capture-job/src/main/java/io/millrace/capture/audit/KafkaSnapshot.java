package io.millrace.capture.audit;

import io.millrace.capture.mask.Lineage;
import io.millrace.capture.mask.MaskResolver;
import io.millrace.capture.topics.EndOffsets;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * What capture has seen of Kafka, kept in Flink's state because Kafka cannot vouch for itself. This
 * is a stored format.
 *
 * @param lineages as on the control topic, with {@code uuids}
 * @param controlEnd how far the control topic has been written; 0 in format 1
 */
public record KafkaSnapshot(
    List<EndOffsets> ends,
    Map<String, Lineage> lineages,
    Map<String, String> uuids,
    long controlEnd) {
  public static final KafkaSnapshot NONE = new KafkaSnapshot(List.of(), Map.of(), Map.of(), 0);

  /** Puts back what masking needs, where the control topic has lost it. */
  public void restoreLineages(ControlTopic control) {
    restore(control, Lineage.ENTRIES, lineages);
    restore(control, MaskResolver.UUIDS, uuids);
  }

  private static <T> void restore(ControlTopic control, Entries<T> entries, Map<String, T> known) {
    Map<String, T> lost = new HashMap<>(known);
    lost.keySet().removeAll(control.all(entries).keySet());
    control.putAll(entries, lost);
  }
}
