package io.millrace.load.sink;

import io.millrace.load.row.Event;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.event.WireFormat;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The last record that gave a table a row. A writer sets it for the reader in its thread. */
public final class LastRow {
  /** An id can be nearly as large as its document, and this one goes into checkpoints. */
  private static final int MAX_KEY_BYTES = 1024;

  private final boolean takesEarlierRows;
  private byte @Nullable [] key;
  private long version;

  /** With {@code takesEarlierRows}, a record that the table already has counts too. */
  public LastRow(boolean takesEarlierRows) {
    this.takesEarlierRows = takesEarlierRows;
  }

  void set(Event event, boolean earlier) {
    if (event.key().length <= MAX_KEY_BYTES && (takesEarlierRows || !earlier)) {
      key = event.key();
      version = event.version();
    }
  }

  /** The document's id, if there has been a row since the last call. */
  public Optional<String> takeId() {
    Optional<String> id =
        Optional.ofNullable(key).map(it -> DocumentKey.read(WireFormat.body(it)).id());
    key = null;
    return id;
  }

  public long version() {
    return version;
  }
}
