package io.millrace.capture.change;

import io.millrace.capture.mask.Mask;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.kafka.TopicEntry;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * Changes, and the progress that they make. The writer commits both together, so after any crash
 * the control topic says exactly what the topics hold.
 */
public final class ChangeBatch {
  /** The longest id in a control entry. An id can be nearly as large as its document. */
  public static final int MAX_SAVED_ID_LENGTH = 4096;

  /** An entry for the control topic. */
  public record ControlEntry<T>(Entries<T> entries, Object name, T value) {
    public String key() {
      return entries.key(name);
    }

    public ProducerRecord<byte[], byte[]> toRecord(ControlTopic control) {
      return control.record(entries, name, value);
    }
  }

  private final String term;
  private final Map<TopicEntry, List<Change>> changes = new LinkedHashMap<>();
  private final List<ControlEntry<?>> entries = new ArrayList<>();

  public ChangeBatch(String term) {
    this.term = term;
  }

  /** The term of the owner that this was read for. */
  public String term() {
    return term;
  }

  /** Masked, and in order for each topic. */
  public Map<TopicEntry, List<Change>> changes() {
    return changes;
  }

  public List<ControlEntry<?>> entries() {
    return entries;
  }

  public void add(TopicEntry topic, List<Change> more, Mask mask) {
    if (!more.isEmpty()) {
      List<Change> all = changes.computeIfAbsent(topic, unused -> new ArrayList<>(more.size()));
      more.forEach(change -> all.add(change.masked(mask)));
    }
  }

  public <T> void put(Entries<T> entries, Object name, T value) {
    this.entries.add(new ControlEntry<>(entries, name, value));
  }
}
