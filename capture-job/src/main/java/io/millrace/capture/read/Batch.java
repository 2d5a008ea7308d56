package io.millrace.capture.read;

import io.millrace.schemas.control.ControlTopic;
import io.millrace.schemas.control.Entries;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.mask.Mask;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * Changes, and the progress that they make. The writer commits both together, so after any crash
 * the control topic says exactly what the topics hold.
 */
public final class Batch {
  /** The longest id in a note. An id can be nearly as large as its document. */
  static final int MAX_NOTED_LENGTH = 4096;

  /** An entry for the control topic. */
  public record Note<T>(Entries<T> entries, Object name, T value) {
    public String key() {
      return entries.key(name);
    }

    public ProducerRecord<byte[], byte[]> toRecord(ControlTopic control) {
      return control.record(entries, name, value);
    }
  }

  private final String term;
  private final Map<TopicEntry, List<Change>> changes = new LinkedHashMap<>();
  private final List<Note<?>> notes = new ArrayList<>();

  Batch(String term) {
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

  public List<Note<?>> notes() {
    return notes;
  }

  void add(TopicEntry topic, List<Change> more, Mask mask) {
    if (!more.isEmpty()) {
      List<Change> all = changes.computeIfAbsent(topic, unused -> new ArrayList<>(more.size()));
      more.forEach(change -> all.add(change.masked(mask)));
    }
  }

  <T> void note(Entries<T> entries, Object name, T value) {
    notes.add(new Note<>(entries, name, value));
  }
}
