package io.millrace.capture.cdc;

import io.debezium.relational.TableId;
import io.millrace.runtime.control.Position;
import java.util.List;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.cdc.connectors.base.source.assigner.HybridSplitAssigner;
import org.apache.flink.cdc.connectors.base.source.assigner.state.HybridPendingSplitsState;
import org.apache.flink.cdc.connectors.base.source.enumerator.IncrementalSourceEnumerator;
import org.apache.flink.cdc.connectors.base.source.meta.split.SourceSplitBase;
import org.apache.flink.cdc.connectors.base.source.meta.split.StreamSplit;
import org.apache.flink.cdc.connectors.mongodb.source.config.MongoDBSourceConfig;
import org.apache.flink.cdc.connectors.mongodb.source.config.MongoDBSourceConfigFactory;
import org.apache.flink.cdc.connectors.mongodb.source.dialect.MongoDBDialect;
import org.apache.flink.cdc.connectors.mongodb.source.offset.ChangeStreamOffsetFactory;

/**
 * The connector's assigner: every chunk, then a completed checkpoint, then the one stream split.
 */
public final class ChunkAssigner extends HybridSplitAssigner<MongoDBSourceConfig> {
  /** Told of one reader, the assigner would not wait for that checkpoint. */
  private static final int MANY_READERS = 2;

  private final Position origin;

  private ChunkAssigner(
      MongoDBSourceConfig config,
      Position origin,
      HybridPendingSplitsState splits,
      SplitEnumeratorContext<SourceSplitBase> context) {
    super(config, MANY_READERS, splits, new Planned(), new ChangeStreamOffsetFactory(), context);
    this.origin = origin;
  }

  public static IncrementalSourceEnumerator enumerator(
      Position origin,
      HybridPendingSplitsState splits,
      SplitEnumeratorContext<SourceSplitBase> context) {
    // It never connects, since the plan is made, so it is given no address and no secret.
    MongoDBSourceConfig config = new MongoDBSourceConfigFactory().hosts("unused").create(0);
    return new IncrementalSourceEnumerator(
        context,
        config,
        new ChunkAssigner(config, origin, splits, ConnectorMetrics.lasting(context)),
        Boundedness.CONTINUOUS_UNBOUNDED);
  }

  @Override
  public StreamSplit createStreamSplit() {
    return Splits.ofStream(origin.run(), origin.clusterTime());
  }

  private static final class Planned extends MongoDBDialect {
    private static final long serialVersionUID = 1L;

    @Override
    public List<TableId> discoverDataCollections(MongoDBSourceConfig config) {
      return List.of();
    }
  }
}
