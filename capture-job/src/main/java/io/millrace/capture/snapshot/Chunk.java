package io.millrace.capture.snapshot;

import io.millrace.schemas.names.Namespace;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/** A range of a collection's {@code _id} index. An absent bound is the index's end. */
public record Chunk(
    String name,
    Namespace namespace,
    @Nullable RawBsonDocument min,
    @Nullable RawBsonDocument max) {}
