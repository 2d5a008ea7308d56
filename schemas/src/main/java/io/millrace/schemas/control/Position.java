package io.millrace.schemas.control;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How far capture has come in the change stream, and what it still owes from before that point.
 *
 * @param run names one line of capture state, from a start with none through every restore
 * @param clusterTime every change before this time has been emitted
 * @param token the resume token's data; absent until the stream has answered once
 * @param databases the selection that the stream was read under, with {@code collections}
 * @param resyncs by collection
 */
public record Position(
    String run,
    long clusterTime,
    @Nullable String token,
    List<String> databases,
    List<String> collections,
    Map<String, Resync> resyncs) {

  public static final String NAME = "stream";

  /**
   * A resync that is not finished.
   *
   * @param request the id of the user's request that it answers
   * @param lastId the last document that was read, as a Base64 BSON document of its {@code _id}
   * @param swept once every document has been read: the next offset to sweep, by partition
   */
  public record Resync(
      @Nullable String request, @Nullable String lastId, @Nullable Map<Integer, Long> swept) {}
}
