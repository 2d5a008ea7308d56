package io.millrace.capture.change;

import io.millrace.runtime.metrics.Metric;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.schemas.names.Namespace;

/** Reports an {@code _id} that more than one shard holds. */
public record DuplicateIds(StatusReporter reporter) {
  public void found(Namespace namespace, int count) {
    if (count > 0) {
      var metrics = reporter.of(namespace);
      metrics.number(Metric.DUPLICATE_IDS).addAndGet(count);
      metrics.error(
          "duplicate ids",
          "more than one shard holds the same _id, and such documents share one row. Give each its"
              + " own _id, then resync the collection.");
    }
  }
}
