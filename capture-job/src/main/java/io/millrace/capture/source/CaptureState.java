package io.millrace.capture.source;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.capture.audit.KafkaSnapshot;
import io.millrace.capture.cdc.Splits;
import io.millrace.runtime.config.Selection;
import io.millrace.runtime.control.Position;
import io.millrace.schemas.Json;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.flink.cdc.connectors.base.source.assigner.state.HybridPendingSplitsState;
import org.apache.flink.cdc.connectors.base.source.assigner.state.PendingSplitsStateSerializer;
import org.apache.flink.core.io.SimpleVersionedSerialization;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/**
 * The coordinator's checkpoint: the plan of a run. How far each part of it has come is in Kafka.
 *
 * @param origin where the run's stream starts
 */
public record CaptureState(Position origin, HybridPendingSplitsState splits, KafkaSnapshot kafka) {

  /** The state of a job that has no plan yet. No run has this name. */
  static final CaptureState NONE =
      new CaptureState(
          Position.origin("", 0, Selection.ALL, Map.of()),
          Splits.pending(List.of()),
          KafkaSnapshot.NONE);

  CaptureState with(KafkaSnapshot seen) {
    return new CaptureState(origin, splits, seen);
  }

  static final class Serializer implements SimpleVersionedSerializer<CaptureState> {
    private static final int VERSION = 1;

    private final PendingSplitsStateSerializer splits =
        new PendingSplitsStateSerializer(new Splits.Serializer());

    @Override
    public int getVersion() {
      return VERSION;
    }

    @Override
    public byte[] serialize(CaptureState state) throws IOException {
      DataOutputSerializer out = new DataOutputSerializer(1024);
      writeJson(state.origin(), out);
      SimpleVersionedSerialization.writeVersionAndSerialize(splits, state.splits(), out);
      writeJson(state.kafka(), out);
      return out.getCopyOfBuffer();
    }

    @Override
    public CaptureState deserialize(int version, byte[] bytes) throws IOException {
      if (version != VERSION) {
        throw new IOException(
            "This state has format %d, from a later release of Millrace. Restore it with that one."
                .formatted(version));
      }
      DataInputDeserializer in = new DataInputDeserializer(bytes);
      return new CaptureState(
          readJson(in, Position.class),
          (HybridPendingSplitsState)
              SimpleVersionedSerialization.readVersionAndDeSerialize(splits, in),
          // Format 1 may end here.
          in.available() > 0 ? readJson(in, KafkaSnapshot.class) : KafkaSnapshot.NONE);
    }

    private static void writeJson(Object value, DataOutputSerializer out) throws IOException {
      byte[] json = Json.write(value).getBytes(UTF_8);
      out.writeInt(json.length);
      out.write(json);
    }

    private static <T> T readJson(DataInputDeserializer in, Class<T> type) throws IOException {
      byte[] json = new byte[in.readInt()];
      in.readFully(json);
      return Json.read(new String(json, UTF_8), type);
    }
  }
}
