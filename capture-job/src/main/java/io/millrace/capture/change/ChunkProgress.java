package io.millrace.capture.change;

import io.millrace.runtime.control.Entries;
import io.millrace.schemas.names.Namespace;
import org.jspecify.annotations.Nullable;

/**
 * How much of a chunk is in Kafka. This is a stored format.
 *
 * @param skipped the chunk's collection, if it was taken out of the file before it had been read
 */
public record ChunkProgress(
    String run, @Nullable String lastId, boolean done, @Nullable Namespace skipped) {
  /** By the chunk's name. */
  public static final Entries<ChunkProgress> ENTRIES = new Entries<>("chunk", ChunkProgress.class);
}
