package io.millrace.load.sink;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.column.Dates;
import io.millrace.load.row.Event;
import io.millrace.load.row.Layout;
import io.millrace.load.row.Outgrown;
import io.millrace.load.row.RowPlan;
import io.millrace.load.table.DeleteMarkers;
import io.millrace.load.table.IdKind;
import io.millrace.load.table.Table;
import io.millrace.load.table.TableManager;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.schemas.event.Op;
import io.millrace.schemas.names.Namespace;
import io.millrace.schemas.types.Shape;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Makes the rows of one table, from any number of collections. Not thread-safe. */
final class TableWriter {
  private final ClickHouse clickHouse;
  private final TableManager tables;
  private final TableTarget target;
  private final Set<String> refused = new HashSet<>();
  private final InsertQueue queue;

  private final Dates dates;

  private final List<Shape.Document> shapes = new ArrayList<>();
  private Layout layout;
  private boolean movingRows;

  TableWriter(
      ClickHouse clickHouse,
      TableManager tables,
      InsertQueue queue,
      TableTarget target,
      Dates dates,
      Shape.Document shape) {
    this.clickHouse = clickHouse;
    this.tables = tables;
    this.target = target;
    this.queue = queue;
    this.dates = dates;
    layout = readyFor(shape);
    movingRows = layout.table().hasMovingRows();
  }

  /** The writer of one collection's events of one schema. The table is evolved for it first. */
  RowWriter rowWriter(
      TableTarget partition,
      Namespace collection,
      Shape.Document shape,
      StatusReporter.CollectionMetrics metrics,
      RowPlan.Copying copying) {
    if (!shape.fields().isEmpty() && !shapes.contains(shape)) {
      use(readyFor(shape));
    }
    return new RowWriter(partition, collection, shape, metrics, copying);
  }

  /** A batch has one list of columns. Its rows are good for the next layout if that stays. */
  private void use(Layout next) {
    if (!next.slots().equals(layout.slots())) {
      queue.send();
    }
    layout = next;
    movingRows = next.table().hasMovingRows();
  }

  /** Changes the table for one document. A column that is asked for twice cannot be changed. */
  private void widen(Outgrown outgrown, IdKind id, Set<String> asked) {
    if (!asked.add(outgrown.column) && !refused.add(outgrown.column)) {
      throw new IllegalStateException(
          target.storage() + " does not take a change of " + outgrown.column);
    }
    Table table = layout.table();
    use(
        Layout.of(
            clickHouse.retry(() -> tables.widen(table, outgrown.document, id)),
            shapes,
            dates,
            refused));
  }

  private Layout readyFor(Shape.Document shape) {
    Table table =
        clickHouse.retry(
            () -> tables.evolve(target.destination(), target.storage(), target.token(), shape));
    shapes.add(shape);
    return Layout.of(table, shapes, dates, refused);
  }

  /** One partition's events of one schema. */
  final class RowWriter {
    private final TableTarget partition;
    private final Namespace collection;
    private final Shape.Document shape;
    private final StatusReporter.CollectionMetrics metrics;
    private final boolean history = layout.table().options().history();
    private final boolean appliesDeletes = layout.table().appliesDeletes();
    private Layout plannedFor = layout;
    private final RowPlan.Copying copying;
    private RowPlan plan;

    /** Only the batch's token is held here, so that a quiet writer keeps no stored batch alive. */
    private String sharedIn = "";

    private InsertBatch.Share share;

    private RowWriter(
        TableTarget partition,
        Namespace collection,
        Shape.Document shape,
        StatusReporter.CollectionMetrics metrics,
        RowPlan.Copying copying) {
      this.copying = copying;
      this.collection = collection;
      this.shape = shape;
      this.metrics = metrics;
      this.partition = partition;
      share = new InsertBatch.Share(metrics, 0);
      plan = new RowPlan(layout, shape, collection, metrics::misfit, copying);
    }

    /**
     * A delete comes as an event and then a tombstone: history keeps the first, and a mirror acts
     * on the second, which compaction keeps.
     */
    boolean hasRowFor(Event event) {
      return event.op() == null ? appliesDeletes : event.op() != Op.DELETE || history;
    }

    /**
     * Adds the event's row.
     *
     * @return the bytes that the batch grew by, or -1 if the event is not of this schema
     */
    long write(Event event, long offset) {
      for (Set<String> asked = null; ; ) {
        try {
          return append(event, offset);
        } catch (Outgrown outgrown) {
          asked = asked == null ? new HashSet<>() : asked;
          widen(outgrown, IdKind.of(event.documentKey()), asked);
        }
      }
    }

    @SuppressWarnings("ReferenceEquality") // A layout is replaced as a whole, and slow to compare.
    private long append(Event event, long offset) {

      if (plannedFor != layout) {
        plannedFor = layout;
        plan = new RowPlan(layout, shape, collection, metrics::misfit, copying);
      }
      long before = queue.openBytes();
      InsertBatch open = queue.batchFor(layout);
      if (!plan.append(event, open.block)) {
        return -1;
      }
      if (!sharedIn.equals(open.token)) {
        sharedIn = open.token;
        share =
            open.shares.computeIfAbsent(
                partition, unused -> new InsertBatch.Share(metrics, offset));
      }
      share.rows++;
      share.last.set(event);
      if (event.op() != Op.READ) {
        open.changedAtMillis = event.timeMillis();
      }
      if (movingRows) {
        open.changes.add(
            new DeleteMarkers.Change(event.documentKey(), collection.toString(), event.version()));
      }
      long bytes = open.bytes();
      queue.sendIfFull();
      return bytes - before;
    }
  }
}
