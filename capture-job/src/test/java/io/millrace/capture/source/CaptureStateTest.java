package io.millrace.capture.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.capture.audit.KafkaSnapshot;
import io.millrace.capture.cdc.Splits;
import io.millrace.capture.snapshot.Chunk;
import io.millrace.runtime.control.Position;
import io.millrace.schemas.binary.BsonCursor;
import io.millrace.schemas.names.Namespace;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.bson.RawBsonDocument;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CaptureStateTest {
  private static final Position ORIGIN =
      new Position("run", 7L << 32, null, List.of("shop"), List.of(), Map.of(), null, 0);

  private final CaptureState.Serializer serializer = new CaptureState.Serializer();

  @ParameterizedTest
  @ValueSource(strings = {"orders", "orders.v2.old", "2025 log", "заказы", "a\"b`c:7", "_x0041_"})
  void chunkOfAnyCollectionSurvivesACheckpoint(String name) throws IOException {
    Namespace namespace = new Namespace("shop-eu", name);
    RawBsonDocument min = RawBsonDocument.parse("{_id: {b: {$numberLong: '2'}, a: 1.5}}");

    Chunk chunk = throughCheckpoint(namespace, BsonCursor.toBase64(min), null);

    assertThat(chunk.namespace()).isEqualTo(namespace);
    assertThat(chunk.min()).isEqualTo(min);
    assertThat(chunk.max()).isNull();
  }

  @Test
  void longestBoundSurvivesACheckpoint() throws IOException {
    RawBsonDocument id = RawBsonDocument.parse("{_id: '" + "x".repeat(11_985) + "'}");
    assertThat(BsonCursor.toBase64(id)).hasSize(Splits.MAX_BOUND_LENGTH);

    assertThat(throughCheckpoint(new Namespace("a", "b"), null, BsonCursor.toBase64(id)).max())
        .isEqualTo(id);
  }

  @Test
  void chunkAsTheConnectorLogsItShowsNoId() {
    assertThat(Splits.ofChunk("run", new Namespace("a", "b"), 3, "lowest", "highest").toString())
        .contains("run")
        .doesNotContain("lowest", "highest");
  }

  @Test
  void stateOfALaterReleaseIsRefused() {
    assertThatThrownBy(() -> serializer.deserialize(2, new byte[0]))
        .hasMessageContaining("later release");
  }

  private Chunk throughCheckpoint(Namespace namespace, String min, String max) throws IOException {
    CaptureState saved =
        new CaptureState(
            ORIGIN,
            Splits.pending(List.of(Splits.ofChunk("run", namespace, 3, min, max))),
            KafkaSnapshot.NONE);
    CaptureState restored = serializer.deserialize(1, serializer.serialize(saved));
    assertThat(restored.origin()).isEqualTo(ORIGIN);
    var split = restored.splits().getSnapshotPendingSplits().getRemainingSplits().get(0);
    assertThat(Splits.run(split)).isEqualTo("run");
    return Splits.chunk(split);
  }
}
