package io.millrace.runtime.control;

import io.millrace.runtime.config.Selection;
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
    Map<String, ResyncProgress> resyncs,
    @Nullable Map<String, Integer> emitted,
    long lastEvent) {
  public static final String NAME = "stream";

  /** Where a run's stream starts: just after a cluster time. */
  public static Position origin(
      String run, long clusterTime, Selection selection, Map<String, ResyncProgress> resyncs) {
    return of(run, clusterTime, selection, resyncs, null, 0);
  }

  public static Position of(
      String run,
      long clusterTime,
      Selection selection,
      Map<String, ResyncProgress> resyncs,
      @Nullable Map<String, Integer> emitted,
      long lastEvent) {
    return new Position(
        run,
        clusterTime,
        null,
        selection.stored().databases(),
        selection.stored().collections(),
        resyncs,
        emitted,
        lastEvent);
  }

  public Selection selection() {
    return new Selection.Stored(databases, collections).selection();
  }

  public boolean hasStreamed() {
    return emitted != null || token != null;
  }

  /** The cluster time that the stream has come to, though perhaps not to all of its events. */
  public long reached() {
    return emitted == null ? clusterTime : clusterTime + 1;
  }
}
