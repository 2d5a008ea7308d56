package io.millrace.capture.cdc;

import io.debezium.relational.TableId;
import io.millrace.capture.mongo.CollectionInfo;
import io.millrace.capture.mongo.Mongo;
import io.millrace.runtime.config.SourceSettings;
import io.millrace.schemas.binary.BsonCursor;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.names.Names;
import io.millrace.schemas.names.Namespace;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.flink.cdc.connectors.base.source.meta.split.SnapshotSplit;
import org.apache.flink.cdc.connectors.mongodb.source.assigners.splitters.SampleBucketSplitStrategy;
import org.apache.flink.cdc.connectors.mongodb.source.assigners.splitters.SplitContext;
import org.apache.flink.cdc.connectors.mongodb.source.assigners.splitters.SplitVectorSplitStrategy;
import org.bson.BsonDocument;
import org.bson.BsonMaxKey;
import org.bson.BsonMinKey;
import org.bson.BsonValue;

/** Cuts collections into chunks with the connector's splitters, always by {@code _id}. */
public final class ChunkPlanner {
  private final Mongo mongo;
  private final SourceSettings source;

  public ChunkPlanner(Mongo mongo, SourceSettings source) {
    this.mongo = mongo;
    this.source = source;
  }

  /** The first and the last chunk are open-ended, so that even MinKey and MaxKey are read. */
  public List<SnapshotSplit> plan(String run, CollectionInfo collection) {
    List<SnapshotSplit> chunks = new ArrayList<>();
    Set<DocumentKey> cuts = new HashSet<>();
    String min = null;
    for (SnapshotSplit split : mongo.call(() -> split(collection))) {
      BsonValue id = ((BsonDocument) split.getSplitEnd()[1]).get(Names.ID);
      if (id == null
          || isEnd(id)
          || DocumentKey.of(id).mayHaveLostBytes()
          || !cuts.add(DocumentKey.of(id))) {
        continue;
      }
      String max = BsonCursor.toBase64(BsonCursor.encode(new BsonDocument(Names.ID, id)));
      if (max.length() <= Splits.MAX_BOUND_LENGTH) {
        chunks.add(Splits.ofChunk(run, collection.namespace(), chunks.size(), min, max));
        min = max;
      }
    }
    chunks.add(Splits.ofChunk(run, collection.namespace(), chunks.size(), min, null));
    return chunks;
  }

  public long estimatedDocuments(Namespace namespace) {
    return context(namespace).getDocumentCount();
  }

  private Collection<SnapshotSplit> split(CollectionInfo collection) {
    SplitContext context = context(collection.namespace());
    if (context.getSizeInBytes() <= (long) source.chunkSizeMb() << 20) {
      return List.of();
    }
    // splitVector sees one shard only, and under a collation gives sort keys in place of ids.
    return context.isShardedCollection() || collection.collated() || collection.clustered()
        ? SampleBucketSplitStrategy.INSTANCE.split(context)
        : SplitVectorSplitStrategy.INSTANCE.split(context);
  }

  private SplitContext context(Namespace namespace) {

    return new SplitContext(
        mongo.client(),
        new TableId(namespace.database(), null, namespace.collection()),
        mongo.stats(namespace),
        source.chunkSizeMb(),
        source.chunkSamples(),
        false);
  }

  private static boolean isEnd(BsonValue id) {
    return id instanceof BsonMinKey || id instanceof BsonMaxKey;
  }
}
