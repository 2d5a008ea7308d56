package io.millrace.schemas.control;

import io.millrace.schemas.pipeline.NamePattern;
import io.millrace.schemas.pipeline.Selection;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How far capture has come in the change stream, and what it still owes from before that point. It
 * holds no resume token, since one has its document's shard key, which may be masked.
 *
 * @param run names one line of capture state, from a start with none through every restore
 * @param clusterTime every change up to this time has been emitted
 * @param token only in format 1, where the changes of {@code clusterTime} were emitted up to it
 * @param databases the selection that the stream was read under, with {@code collections}
 * @param resyncs by collection
 * @param emitted by collection, how many events of the next cluster time have been emitted; absent
 *     until the stream has begun
 * @param lastEvent the cluster time of the last event that the stream has had, or 0
 */
public record Position(
    String run,
    long clusterTime,
    @Nullable String token,
    List<String> databases,
    List<String> collections,
    Map<String, Resync> resyncs,
    @Nullable Map<String, Integer> emitted,
    long lastEvent) {
  public static final String NAME = "stream";

  /** Where a run's stream starts: just after a cluster time. */
  public static Position origin(
      String run, long clusterTime, Selection selection, Map<String, Resync> resyncs) {
    return of(run, clusterTime, selection, resyncs, null, 0);
  }

  public static Position of(
      String run,
      long clusterTime,
      Selection selection,
      Map<String, Resync> resyncs,
      @Nullable Map<String, Integer> emitted,
      long lastEvent) {
    return new Position(
        run,
        clusterTime,
        null,
        selection.databases().stream().map(NamePattern::toString).toList(),
        selection.collections().stream().map(NamePattern::toString).toList(),
        resyncs,
        emitted,
        lastEvent);
  }

  public Selection selection() {
    return new Selection(
        databases.stream().map(NamePattern::new).toList(),
        collections.stream().map(NamePattern::new).toList());
  }

  public boolean hasStreamed() {
    return emitted != null || token != null;
  }

  /** The cluster time that the stream has come to, though perhaps not to all of its events. */
  public long reached() {
    return emitted == null ? clusterTime : clusterTime + 1;
  }

  /**
   * A resync that is not finished.
   *
   * @param generation of the topic that it fills
   * @param request the id of the request that it answers
   * @param lastId the last {@code _id} that was read, as a BSON document in Base64
   * @param sweeping whether every document has been read
   * @param owedSinceMillis when it was called for; 0 in format 1
   * @param next the pass that is to follow, for a cause that came after this one had begun
   */
  public record Resync(
      int generation,
      @Nullable String request,
      @Nullable String lastId,
      boolean sweeping,
      long owedSinceMillis,
      @Nullable Resync next) {

    public static Resync owed(int generation, @Nullable String request, long nowMillis) {
      return new Resync(generation, request, null, false, nowMillis, null);
    }

    public Resync readUpTo(@Nullable String id) {
      return new Resync(generation, request, id, false, owedSinceMillis, next);
    }

    public Resync allRead() {
      return new Resync(generation, request, null, true, owedSinceMillis, next);
    }

    /**
     * With one more cause. A pass that has begun goes on, or frequent causes would let none end.
     */
    public Resync and(Resync cause, boolean begun) {
      if (begun) {
        return new Resync(
            generation,
            request,
            lastId,
            sweeping,
            owedSinceMillis,
            next == null ? cause : next.and(cause, false));
      }
      return owed(
          generation, cause.request == null ? newestRequest() : cause.request, owedSinceMillis);
    }

    public @Nullable String newestRequest() {
      return next == null || next.request == null ? request : next.request;
    }
  }
}
