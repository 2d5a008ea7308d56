package io.millrace.capture.cdc;

import io.debezium.relational.TableId;
import io.debezium.relational.history.TableChanges;
import io.millrace.capture.snapshot.Chunk;
import io.millrace.schemas.binary.BsonCursor;
import io.millrace.schemas.names.Names;
import io.millrace.schemas.names.Namespace;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.cdc.connectors.base.source.assigner.AssignerStatus;
import org.apache.flink.cdc.connectors.base.source.assigner.state.ChunkSplitterState;
import org.apache.flink.cdc.connectors.base.source.assigner.state.HybridPendingSplitsState;
import org.apache.flink.cdc.connectors.base.source.assigner.state.SnapshotPendingSplitsState;
import org.apache.flink.cdc.connectors.base.source.meta.offset.OffsetFactory;
import org.apache.flink.cdc.connectors.base.source.meta.split.SnapshotSplit;
import org.apache.flink.cdc.connectors.base.source.meta.split.SourceSplitBase;
import org.apache.flink.cdc.connectors.base.source.meta.split.SourceSplitSerializer;
import org.apache.flink.cdc.connectors.base.source.meta.split.StreamSplit;
import org.apache.flink.cdc.connectors.mongodb.source.dialect.MongoDBDialect;
import org.apache.flink.cdc.connectors.mongodb.source.offset.ChangeStreamOffset;
import org.apache.flink.cdc.connectors.mongodb.source.offset.ChangeStreamOffsetFactory;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.RowType;
import org.bson.BsonTimestamp;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/** Chunks and the stream as the connector's splits. Each names the run that it belongs to. */
public final class Splits {
  /** The connector writes a bound in hex, in at most 64 KiB. */
  public static final int MAX_BOUND_LENGTH = 16_000;

  private static final String STREAM = "stream/";

  public static final class Serializer extends SourceSplitSerializer {
    private static final long serialVersionUID = 1L;

    @Override
    public OffsetFactory getOffsetFactory() {
      return new ChangeStreamOffsetFactory();
    }
  }

  private Splits() {}

  /** The bounds are the Base64 of a document that has only the {@code _id}. */
  public static SnapshotSplit ofChunk(
      String run, Namespace namespace, int number, @Nullable String min, @Nullable String max) {
    // The connector cannot read back a name with a dot or a space.
    TableId table =
        new TableId(
            Names.topicPart(namespace.database()), null, Names.topicPart(namespace.collection()));
    // The connector logs each split, and an array of its own keeps an id out of that line.
    return new SnapshotSplit(
        table,
        number,
        RowType.of(new IntType()),
        new Object[] {run, new String[] {min}},
        new Object[] {run, new String[] {max}},
        null,
        Map.of(table, MongoDBDialect.collectionSchema(table)));
  }

  static StreamSplit ofStream(String run, long clusterTime) {
    return new StreamSplit(
        STREAM + run,
        offset(clusterTime),
        ChangeStreamOffset.NO_STOPPING_OFFSET,
        new ArrayList<>(),
        new HashMap<>(),
        0);
  }

  public static ChangeStreamOffset offset(long clusterTime) {
    return new ChangeStreamOffset(new BsonTimestamp(clusterTime));
  }

  public static Chunk chunk(SnapshotSplit split) {
    return new Chunk(
        split.splitId(), namespace(split), idOf(split.getSplitStart()), idOf(split.getSplitEnd()));
  }

  private static @Nullable RawBsonDocument idOf(Object[] bound) {
    String id = ((String[]) bound[1])[0];
    return id == null ? null : BsonCursor.fromBase64(id);
  }

  public static Namespace namespace(SnapshotSplit split) {
    TableId table = split.getTableId();
    return new Namespace(Names.original(table.catalog()), Names.original(table.table()));
  }

  public static String run(SourceSplitBase split) {
    return split.isStreamSplit()
        ? split.splitId().substring(STREAM.length())
        : (String) split.asSnapshotSplit().getSplitStart()[0];
  }

  /**
   * The assigner's state with every chunk planned. Left to plan by itself, it does so in a thread
   * that races its checkpoints, and can leave a collection out.
   */
  public static HybridPendingSplitsState pending(List<SnapshotSplit> chunks) {
    Map<TableId, TableChanges.TableChange> schemas = new HashMap<>();
    chunks.forEach(chunk -> schemas.putAll(chunk.getTableSchemas()));
    return new HybridPendingSplitsState(
        new SnapshotPendingSplitsState(
            new ArrayList<>(),
            new ArrayList<>(chunks.stream().map(SnapshotSplit::toSchemalessSnapshotSplit).toList()),
            new HashMap<>(),
            schemas,
            new HashMap<>(),
            AssignerStatus.INITIAL_ASSIGNING,
            new ArrayList<>(),
            true,
            true,
            new HashMap<>(),
            ChunkSplitterState.NO_SPLITTING_TABLE_STATE),
        false);
  }
}
