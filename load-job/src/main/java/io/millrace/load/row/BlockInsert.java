package io.millrace.load.row;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.table.Ddl;
import io.millrace.load.table.DeleteMarkers;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.List;
import java.util.Set;

/**
 * Stores a block, with a marker for each row that it moves to another sorting key. Within a
 * partition both go into one part, so that no reader sees the document twice.
 *
 * @param token the same for each attempt, so that the rows are stored once
 * @param changes one for each row if the table {@linkplain Table#hasMovingRows has moving rows}
 */
public record BlockInsert(Block block, String token, List<DeleteMarkers.Change> changes) {
  /**
   * So large a part is soon merged anyway. Looking for replaced rows in it first would take two
   * fifths of the server's time for the insert.
   */
  private static final int BULK_ROWS = 10_000;

  /** One attempt. */
  public void run(ClickHouse clickHouse) throws IOException {
    Layout layout = block.layout();
    DeleteMarkers markers = new DeleteMarkers(layout.table());
    boolean ahead = !changes.isEmpty() && markers.areKnownAhead();
    byte[] moved = ahead ? markersAhead(clickHouse, markers, true) : new byte[0];
    // Partitions are committed one by one, and a marker that came first would lose its document.
    boolean split = moved.length > 0 && !layout.table().partitionKey().isEmpty();
    byte[] together = split ? markersAhead(clickHouse, markers, false) : moved;
    boolean bulk = block.rows() >= BULK_ROWS && !layout.table().isUsersOwn();
    clickHouse.insert(
        layout.into() + (bulk ? " SETTINGS optimize_on_insert = 0" : ""),
        token,
        out -> {
          out.write(together);
          block.writeTo(out);
        });
    if (split) {
      clickHouse.insert(layout.into(), token + "-moved", out -> out.write(moved));
    } else if (!changes.isEmpty() && !ahead) {
      syncReplica(clickHouse);
      clickHouse.execute(markers.retireMoved(changes) + ClickHouse.TIME_LIMIT);
    }
  }

  private byte[] markersAhead(ClickHouse clickHouse, DeleteMarkers markers, boolean anyPartition)
      throws IOException {
    ByteArrayOutputStream keys = new ByteArrayOutputStream();
    block.writeTo(keys, Set.copyOf(markers.comparedColumns())::contains);
    syncReplica(clickHouse);
    return clickHouse.blocks(
        markers.moving(changes, keys.toByteArray(), anyPartition) + ClickHouse.TIME_LIMIT);
  }

  /** After a failover, this replica may not have the rows to retire yet. */
  private void syncReplica(ClickHouse clickHouse) {
    if (clickHouse.cluster() != null) {
      clickHouse.execute(Ddl.syncReplica(block.layout().table().storage()));
    }
  }
}
