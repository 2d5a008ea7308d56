package io.millrace.load.sink;

import io.millrace.load.row.Event;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.event.WireFormat;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The last record that gave a table a row.
 *
 * @param deletedAtMillis the time of the change, if the row is a delete's marker
 */
public record LastRow(String id, long version, @Nullable Long deletedAtMillis) {
  /** Keeps the last of many events at little cost, and none of their values. */
  static final class Keeper {
    /** An id can be nearly as large as its document, and this one goes into checkpoints. */
    private static final int MAX_KEY_BYTES = 1024;

    private byte @Nullable [] key;
    private long version;
    private long timeMillis;
    private boolean deleted;

    void set(Event event) {
      if (event.key().length <= MAX_KEY_BYTES) {
        key = event.key();
        version = event.version();
        timeMillis = event.timeMillis();
        deleted = event.op() == null;
      }
    }

    boolean isSet() {
      return key != null;
    }

    Optional<LastRow> get() {
      return Optional.ofNullable(key)
          .map(
              it ->
                  new LastRow(
                      DocumentKey.read(WireFormat.body(it)).id(),
                      version,
                      deleted ? timeMillis : null));
    }
  }
}
