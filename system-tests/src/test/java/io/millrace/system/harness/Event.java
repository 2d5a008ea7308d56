package io.millrace.system.harness;

import io.millrace.system.checker.Key;
import java.util.List;
import org.apache.avro.generic.GenericRecord;
import org.jspecify.annotations.Nullable;

/**
 * A decoded record of a collection's topic.
 *
 * @param value null for a tombstone
 */
public record Event(int partition, String id, String idType, @Nullable GenericRecord value) {

  public Key key() {
    return Key.parse(id, idType);
  }

  /** One of r, c, u, d and tombstone. */
  public String op() {
    return value == null ? "tombstone" : text("op");
  }

  public boolean isLive() {
    return List.of("r", "c", "u").contains(op());
  }

  /** The value at a dotted path such as {@code after.status}; "null" if any step is null. */
  public String text(String path) {
    Object at = value;
    for (String name : path.split("\\.", -1)) {
      at = at instanceof GenericRecord fields && fields.hasField(name) ? fields.get(name) : null;
    }
    return String.valueOf(at);
  }
}
