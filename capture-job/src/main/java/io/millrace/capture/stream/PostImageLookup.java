package io.millrace.capture.stream;

import com.mongodb.client.model.Filters;
import io.millrace.capture.change.Change;
import io.millrace.capture.change.DuplicateIds;
import io.millrace.capture.mask.Mask;
import io.millrace.capture.mask.MaskResolver;
import io.millrace.capture.mongo.CausalReader;
import io.millrace.runtime.metrics.Metric;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.schemas.names.Namespace;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Looks up the documents that events leave open.
 *
 * @param demandsImages whether a missing image of a collection is an error
 */
public record PostImageLookup(
    CausalReader reader,
    MaskResolver masks,
    StatusReporter reporter,
    Predicate<Namespace> demandsImages) {
  /** One collection's changes. The mask is absent while the collection is in doubt. */
  record Result(List<Change> changes, Optional<Mask> mask, long lookedUpBytes) {}

  /** Has later look-ups see what the stream has come to. */
  void seen(long clusterTime) {
    reader.seen(clusterTime);
  }

  /** Gives nothing if the documents to look up are too large to hold at once. */
  Optional<Result> complete(Namespace namespace, PendingChanges pending) {
    CausalReader.Found found =
        reader.lookUp(namespace, pending.open(), Filters.empty()).orElse(null);
    if (found == null) {
      return Optional.empty();
    }
    long bytes = pending.bytesWith(found.documents());
    if (bytes > CausalReader.MAX_LOOKUP_BYTES && pending.open().size() > 1) {
      return Optional.empty();
    }
    int insertedTwice =
        reader.existing(namespace, pending.maybeTwice(), Filters.empty()).duplicates();
    new DuplicateIds(reporter).found(namespace, found.duplicates() + insertedTwice);
    if (demandsImages.test(namespace)) {
      reportImages(reporter.of(namespace), pending);
    }
    return Optional.of(
        new Result(
            pending.completedWith(found.documents()),
            found.documents().isEmpty() ? masks.of(namespace) : masks.current(namespace),
            bytes));
  }

  private static void reportImages(
      StatusReporter.CollectionMetrics metrics, PendingChanges pending) {
    if (pending.withoutImages() > 0) {
      metrics.number(Metric.MISSING_IMAGES).addAndGet(pending.withoutImages());
      metrics.error(
          "images",
          "changes came without the images that scan.full-changelog or a history demands, so their documents"
              + " were looked up. `millrace check` prints the command that turns images on.");
    } else if (pending.told().stream().anyMatch(change -> change.before() != null)) {
      metrics.clear("images");
    }
  }
}
