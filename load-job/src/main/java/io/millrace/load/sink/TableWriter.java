package io.millrace.load.sink;

import io.millrace.load.Servers;
import io.millrace.load.column.Dates;
import io.millrace.load.row.Event;
import io.millrace.load.row.Layout;
import io.millrace.load.row.RowPlan;
import io.millrace.load.table.Markers;
import io.millrace.load.table.Table;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.control.Reporter;
import io.millrace.schemas.event.Op;
import io.millrace.schemas.pipeline.SinkSettings;
import io.millrace.schemas.types.Shape;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Batches the rows of one table, from any number of collections. Not thread-safe. */
final class TableWriter {
  private final Servers servers;
  private final Inserter inserter;
  private final Feed.Outlet outlet;
  private final Dates dates;
  private final SinkSettings.BatchLimits limits;
  private final List<Shape.Document> shapes = new ArrayList<>();
  private Layout layout;
  private boolean movingRows;
  private @Nullable Batch batch;
  private CompletableFuture<?> lastInsert = CompletableFuture.completedFuture(null);

  TableWriter(
      Servers servers, Inserter inserter, Feed.Outlet outlet, Dates dates, Shape.Document shape) {
    this.servers = servers;
    this.inserter = inserter;
    this.outlet = outlet;
    this.dates = dates;
    limits = servers.pipeline().sink().batch();
    layout = readyFor(shape);
    movingRows = layout.table().hasMovingRows();
  }

  /** The way in for one collection's events of one schema. The table is evolved for it first. */
  Lane lane(Namespace collection, Shape.Document shape, Reporter.Figures figures) {
    if (!shape.fields().isEmpty() && !shapes.contains(shape)) {
      Layout ready = readyFor(shape);
      if (!ready.slots().equals(layout.slots())) {
        send();
        layout = ready;
        movingRows = layout.table().hasMovingRows();
      }
    }
    return new Lane(collection, shape, figures);
  }

  private Layout readyFor(Shape.Document shape) {
    shapes.add(shape);
    Table table =
        servers.untilDone(
            () ->
                servers
                    .tables()
                    .evolve(outlet.destination(), outlet.storage(), outlet.token(), shape));
    return Layout.of(table, shapes, dates);
  }

  long openBytes() {
    return batch == null ? 0 : batch.bytes();
  }

  /** While an insert is under way the next batch grows instead, which spares a busy server. */
  void sendIfOld(long nowNanos) {
    if (batch != null
        && lastInsert.isDone()
        && nowNanos - batch.startedNanos >= limits.maxAge().toNanos()) {
      send();
    }
  }

  void send() {
    Batch full = batch;
    batch = null;
    if (full != null && full.block.rows() > 0) {
      lastInsert = inserter.send(full, lastInsert);
    }
  }

  /** One collection's events of one schema. */
  final class Lane {
    private final Namespace collection;
    private final Shape.Document shape;
    private final Reporter.Figures figures;
    private final boolean history = layout.table().options().history();
    private final boolean appliesDeletes = layout.table().appliesDeletes();
    private Layout plannedFor = layout;
    private RowPlan plan;

    /** Only the batch's token is held here, so that a quiet lane keeps no stored batch alive. */
    private String sharedIn = "";

    private Batch.Share share = new Batch.Share();

    private Lane(Namespace collection, Shape.Document shape, Reporter.Figures figures) {
      this.collection = collection;
      this.shape = shape;
      this.figures = figures;
      plan = new RowPlan(layout, shape, collection, figures::misfit);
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
    @SuppressWarnings("ReferenceEquality") // A layout is replaced as a whole, and slow to compare.
    long write(Event event) {

      if (plannedFor != layout) {
        plannedFor = layout;
        plan = new RowPlan(layout, shape, collection, figures::misfit);
      }
      long before = openBytes();
      Batch open = batch == null ? new Batch(layout) : batch;
      batch = open;
      if (!plan.append(event, open.block)) {
        return -1;
      }
      if (!sharedIn.equals(open.token)) {
        sharedIn = open.token;
        share = open.shareOf(figures);
      }
      share.rows++;
      if (movingRows) {
        open.changes.add(
            new Markers.Change(event.documentKey(), collection.toString(), event.version()));
      }
      long bytes = open.bytes();
      if (open.block.rows() >= limits.maxRows() || bytes >= limits.maxBytes()) {
        send();
      }
      return bytes - before;
    }
  }
}
