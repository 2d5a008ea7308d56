package io.millrace.capture.mongo;

import io.millrace.runtime.config.Selection;
import io.millrace.schemas.names.Namespace;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A drop or a rename, found by looking ahead of capture's own stream.
 *
 * @param to absent from a drop
 */
public record CatalogEvent(Namespace namespace, @Nullable Namespace to, long clusterTime) {

  /**
   * Those between two cluster times that have passed; nothing if the oplog no longer reaches back.
   */
  public static Optional<List<CatalogEvent>> between(
      Mongo mongo, Selection selection, long from, long until) {
    // MongoDB is silent while it passes over other events.
    try (Mongo untimed = mongo.withTimeout(0)) {
      return untimed.call(() -> new Oplog(untimed.client(), selection).catalogEvents(from, until));
    }
  }
}
