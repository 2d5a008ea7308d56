package io.millrace.load.sink;

import io.millrace.load.row.Block;
import io.millrace.load.row.Layout;
import io.millrace.load.table.Markers;
import io.millrace.schemas.control.Figure;
import io.millrace.schemas.control.Reporter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** The rows of one insert, and what has to be done once they are stored. */
final class Batch {
  /** Stands for the objects around a column's values, so that tiny batches are bounded too. */
  private static final int BYTES_PER_COLUMN = 200;

  private static final int BYTES_PER_CHANGE = 150;

  final Block block;
  final String token = UUID.randomUUID().toString();
  final long startedNanos = System.nanoTime();

  /** Kept only for a table whose rows can move. */
  final List<Markers.Change> changes = new ArrayList<>();

  private final Map<Reporter.Figures, Share> shares = new HashMap<>();
  private final long overheadBytes;

  /** One collection's rows. */
  static final class Share {
    int rows;
  }

  Batch(Layout layout) {
    block = new Block(layout);
    overheadBytes = (long) layout.slots().size() * BYTES_PER_COLUMN;
  }

  Share shareOf(Reporter.Figures collection) {
    return shares.computeIfAbsent(collection, unused -> new Share());
  }

  long bytes() {
    return overheadBytes + block.bytes() + (long) changes.size() * BYTES_PER_CHANGE;
  }

  void countAsStored(long millis) {
    shares.forEach(
        (figures, share) -> {
          figures.number(Figure.ROWS).addAndGet(share.rows);
          figures.number(Figure.INSERTS).incrementAndGet();
          figures.number(Figure.INSERT_TIME).addAndGet(millis);
        });
  }
}
