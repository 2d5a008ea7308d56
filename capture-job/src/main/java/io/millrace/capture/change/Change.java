package io.millrace.capture.change;

import io.millrace.capture.mask.Mask;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.event.Op;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/** What happened to one document, with its images as raw BSON. */
public record Change(
    Op op,
    DocumentKey key,
    @Nullable RawBsonDocument after,
    @Nullable RawBsonDocument before,
    long clusterTime,
    long timeMillis) {

  Change masked(Mask mask) {
    return mask.isEmpty()
        ? this
        : new Change(
            op,
            key,
            after == null ? null : mask.apply(after),
            before == null ? null : mask.apply(before),
            clusterTime,
            timeMillis);
  }
}
