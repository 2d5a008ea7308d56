package io.millrace.runtime.control;

import com.fasterxml.jackson.annotation.JsonProperty;
import org.jspecify.annotations.Nullable;

/**
 * A resync that is not finished. This is a stored format.
 *
 * @param generation of the topic that it fills
 * @param request the id of the request that it answers
 * @param lastId the last {@code _id} that was read, as a BSON document in Base64
 * @param deleting whether every document has been read, so that only the deletes are left
 * @param owedSinceMillis when it was called for; 0 in format 1
 * @param next the pass that is to follow, for a cause that came after this one had begun
 */
public record ResyncProgress(
    int generation,
    @Nullable String request,
    @Nullable String lastId,
    @JsonProperty("sweeping") boolean deleting,
    long owedSinceMillis,
    @Nullable ResyncProgress next) {
  public static ResyncProgress owed(int generation, @Nullable String request, long nowMillis) {
    return new ResyncProgress(generation, request, null, false, nowMillis, null);
  }

  public ResyncProgress readUpTo(@Nullable String id) {
    return new ResyncProgress(generation, request, id, false, owedSinceMillis, next);
  }

  public ResyncProgress allRead() {
    return new ResyncProgress(generation, request, null, true, owedSinceMillis, next);
  }

  /**
   * With one more cause. A pass that has begun goes on, or frequent causes would let none end. Only
   * a new generation of the topic makes it start again.
   */
  public ResyncProgress and(ResyncProgress cause, boolean begun) {
    String newest = cause.request == null ? newestRequest() : cause.request;
    if (cause.generation != generation) {
      return owed(cause.generation, newest, cause.owedSinceMillis);
    }
    if (!begun) {
      return owed(generation, newest, owedSinceMillis);
    }
    return new ResyncProgress(
        generation,
        request,
        lastId,
        deleting,
        owedSinceMillis,
        next == null ? cause : next.and(cause, false));
  }

  public @Nullable String newestRequest() {
    return next == null || next.request == null ? request : next.request;
  }
}
