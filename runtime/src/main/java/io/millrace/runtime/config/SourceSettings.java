package io.millrace.runtime.config;

import io.millrace.schemas.names.Namespace;
import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The {@code source:} section.
 *
 * @param uri a whole connection string, with the credentials and options
 * @param hosts the servers' addresses, for messages
 * @param histories the collections that a route keeps every change of
 * @param snapshotFilters the body of each {@code $match} stage, as Extended JSON
 * @param batchSize documents per cursor batch in a scan
 * @param pollBatchSize events per cursor batch in the stream
 * @param resyncRate documents a second that a resync may read; 0 for no cap
 * @param acceptedCluster the identity of a MongoDB cluster that the pipeline may move to
 * @param acceptedUnmasked the ids of the doubts about masking that the user has settled
 */
public record SourceSettings(
    Secret uri,
    String hosts,
    Selection selection,
    Startup startup,
    long startupTimestampMillis,
    boolean fullChangelog,
    List<NamePattern> histories,
    List<String> snapshotFilters,
    int chunkSizeMb,
    int chunkSamples,
    int batchSize,
    int pollBatchSize,
    Duration pollAwait,
    int resyncRate,
    @Nullable String acceptedCluster,
    List<String> acceptedUnmasked)
    implements Serializable {

  /** Whether each change of a collection has to come with its own images. */
  public boolean demandsImages(Namespace collection) {
    return fullChangelog || histories.stream().anyMatch(it -> it.matches(collection.toString()));
  }

  /** Where a capture job with no saved state begins. */
  public enum Startup {
    INITIAL,
    LATEST_OFFSET,
    TIMESTAMP
  }
}
