package io.millrace.load.sink;

import io.millrace.load.row.Block;
import io.millrace.load.row.Layout;
import io.millrace.load.table.DeleteMarkers;
import io.millrace.runtime.metrics.Metric;
import io.millrace.runtime.metrics.StatusReporter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** The rows of one insert, and what has to be done once they are stored. */
final class InsertBatch {
  /** Stands for the objects around a column's values, so that tiny batches are bounded too. */
  private static final int BYTES_PER_COLUMN = 200;

  private static final int BYTES_PER_CHANGE = 150;

  final Block block;
  final String token = UUID.randomUUID().toString();
  final long startedNanos = System.nanoTime();

  /** Kept only for a table whose rows can move. */
  final List<DeleteMarkers.Change> changes = new ArrayList<>();

  final Map<TableTarget, Share> shares = new HashMap<>();
  private final long overheadBytes;

  /** See {@link EarlyFlush.Candidate}. */
  long changedAtMillis;

  private long firstSeenAtMillis;
  private long grewAtMillis;
  private int rowsSeen;

  /** One partition's rows. */
  static final class Share {
    final StatusReporter.CollectionMetrics metrics;
    final long firstOffset;
    final LastRow.Keeper last = new LastRow.Keeper();
    int rows;

    Share(StatusReporter.CollectionMetrics metrics, long firstOffset) {
      this.metrics = metrics;
      this.firstOffset = firstOffset;
    }
  }

  InsertBatch(Layout layout) {
    block = new Block(layout);
    overheadBytes = (long) layout.slots().size() * BYTES_PER_COLUMN;
  }

  /** Its times are those of the calls to this, which spares each row a look at the clock. */
  <T> EarlyFlush.Candidate<T> asCandidate(T owner, long nowMillis) {
    if (rowsSeen != block.rows()) {
      firstSeenAtMillis = rowsSeen == 0 ? nowMillis : firstSeenAtMillis;
      grewAtMillis = nowMillis;
      rowsSeen = block.rows();
    }
    return new EarlyFlush.Candidate<>(owner, firstSeenAtMillis, grewAtMillis, changedAtMillis);
  }

  long bytes() {
    return overheadBytes + block.bytes() + (long) changes.size() * BYTES_PER_CHANGE;
  }

  void countAsStored(long millis) {
    shares.values().forEach(share -> share.metrics.number(Metric.ROWS).addAndGet(share.rows));
    shares.values().stream()
        .map(share -> share.metrics)
        .distinct()
        .forEach(
            metrics -> {
              metrics.number(Metric.INSERTS).incrementAndGet();
              metrics.number(Metric.INSERT_TIME).addAndGet(millis);
            });
  }
}
