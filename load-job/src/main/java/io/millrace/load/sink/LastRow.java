package io.millrace.load.sink;

import io.millrace.load.row.Event;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.event.WireFormat;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The last record that gave a table a row. */
public record LastRow(String id, long version) {
  /** Keeps the last of many events at little cost, and none of their values. */
  static final class Keeper {
    /** An id can be nearly as large as its document, and this one goes into checkpoints. */
    private static final int MAX_KEY_BYTES = 1024;

    private byte @Nullable [] key;
    private long version;

    void set(Event event) {
      if (event.key().length <= MAX_KEY_BYTES) {
        key = event.key();
        version = event.version();
      }
    }

    boolean isSet() {
      return key != null;
    }

    Optional<LastRow> get() {
      return Optional.ofNullable(key)
          .map(it -> new LastRow(DocumentKey.read(WireFormat.body(it)).id(), version));
    }
  }
}
