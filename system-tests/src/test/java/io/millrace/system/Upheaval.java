package io.millrace.system;

import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
import java.util.List;
import java.util.Locale;

/** What can happen to a whole collection. Each has a database of its own. */
enum Upheaval {
  DROP_AND_RECREATE(3),
  RENAME_OVER(5),
  RENAME_AWAY(0),
  DROP_DATABASE(0);

  private final int ordersLeft;

  Upheaval(int ordersLeft) {
    this.ordersLeft = ordersLeft;
  }

  void arrange(Pipeline pipeline) {
    source(pipeline, "orders").insert(0, 100, id -> "{_id: " + id + ", origin: 'old'}");
    source(pipeline, "tmp").insert(98, 103, id -> "{_id: " + id + ", origin: 'tmp'}");
  }

  void apply(Pipeline pipeline) {
    Source orders = source(pipeline, "orders");
    switch (this) {
      case DROP_AND_RECREATE -> {
        orders.driver().drop();
        orders.insert(99, 102, id -> "{_id: " + id + ", origin: 'new'}");
      }
      case RENAME_OVER -> source(pipeline, "tmp").renameTo(orders);
      case RENAME_AWAY -> orders.renameTo(source(pipeline, "archive"));
      case DROP_DATABASE -> orders.database().drop();
    }
  }

  void awaitArranged(Pipeline pipeline) {
    source(pipeline, "orders").table().awaitCount(100);
    source(pipeline, "tmp").table().awaitCount(5);
  }

  void awaitApplied(Pipeline pipeline) {
    source(pipeline, "orders").table().awaitCount(ordersLeft);
    for (String name :
        this == RENAME_AWAY ? List.of("orders", "tmp", "archive") : List.of("orders", "tmp")) {
      Source source = source(pipeline, name);
      source.awaitLoaded();
      source.topic().awaitKeysOf(source);
    }
  }

  private Source source(Pipeline pipeline, String collection) {
    return pipeline.source(pipeline.name() + "-" + name().toLowerCase(Locale.ROOT), collection);
  }
}
