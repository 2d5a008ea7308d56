package io.millrace.capture.mongo;

import io.millrace.schemas.names.Namespace;
import org.jspecify.annotations.Nullable;

/**
 * One name in a database.
 *
 * @param uuid stays the same through a rename within the database; absent for a view
 * @param images whether MongoDB keeps pre- and post-images
 * @param collated whether strings, {@code _id} among them, compare otherwise than by their bytes
 * @param clustered whether documents are stored by {@code _id}, with no separate index on it
 * @param capped whether old documents are evicted to make room
 */
public record CollectionInfo(
    Namespace namespace,
    Type type,
    @Nullable String uuid,
    boolean images,
    boolean collated,
    boolean clustered,
    boolean capped) {
  /** Only a collection has a change stream. */
  public enum Type {
    COLLECTION,
    VIEW,
    TIME_SERIES
  }

  public boolean isCollection() {
    return type == Type.COLLECTION;
  }
}
