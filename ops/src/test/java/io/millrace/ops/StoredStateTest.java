package io.millrace.ops;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.capture.CaptureJob;
import io.millrace.capture.change.ChunkProgress;
import io.millrace.capture.lease.JobIdentity;
import io.millrace.capture.lease.Owner;
import io.millrace.capture.source.CaptureSource;
import io.millrace.capture.source.CaptureState;
import io.millrace.load.LoadJob;
import io.millrace.load.source.LoadSource;
import io.millrace.load.source.LoadState;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.PipelineFile;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.control.Position;
import io.millrace.schemas.Json;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.runtime.OperatorIDPair;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.jobgraph.JobVertex;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.runtime.state.OperatorStateHandle;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Today's jobs open the savepoints and control entries that each release wrote. */
class StoredStateTest {
  private static final Pipeline PIPELINE =
      PipelineFile.read(
          """
          source: {uri: 'mongodb://unused', database: shop}
          kafka: {bootstrap.servers: 'unused:9092', registry.url: 'http://unused'}
          sink: {jdbc-url: 'jdbc:clickhouse://unused'}
          pipeline: {name: shop}
          """,
          Set.of(Pipeline.Side.values()),
          Map.of());

  private record Restored<S>(S coordinator, List<String> splits) {}

  static List<Path> releases() throws IOException {
    try (Stream<Path> folders = Files.list(Path.of("../system-tests/src/test/fixtures"))) {
      return folders.toList();
    }
  }

  @ParameterizedTest
  @MethodSource("releases")
  void captureRestoresInTheMiddleOfASnapshot(Path release) throws IOException {
    Restored<CaptureState> state = capture(release.resolve("capture-in-snapshot.savepoint"));

    assertThat(state.coordinator().origin().clusterTime()).isPositive();
    assertThat(state.coordinator().splits().isStreamSplitAssigned()).isFalse();
    assertThat(state.coordinator().splits().getSnapshotPendingSplits().getRemainingSplits())
        .isNotEmpty();
    assertThat(state.splits()).isNotEmpty().allMatch(split -> split.matches(".*\\.stock:\\d+"));
  }

  @ParameterizedTest
  @MethodSource("releases")
  void captureRestoresItsStream(Path release) throws IOException {
    Restored<CaptureState> state = capture(release.resolve("capture-streaming.savepoint"));
    Position position = entry(release, Entries.POSITION, "stream");

    assertThat(state.coordinator().splits().isStreamSplitAssigned()).isTrue();
    assertThat(state.splits()).containsExactly("stream/" + position.run());
    assertThat(position.token()).contains("_data");
    assertThat(position.clusterTime()).isGreaterThan(state.coordinator().origin().clusterTime());
    assertThat(entry(release, new Entries<>("owner", Owner.class), "capture").run())
        .isEqualTo(position.run());
    assertThat(entry(release, ChunkProgress.ENTRIES, "PIPELINE.stock:0"))
        .isEqualTo(new ChunkProgress(position.run(), null, true, null));
  }

  @ParameterizedTest
  @MethodSource("releases")
  void loadRestoresEachPartition(Path release) throws IOException {
    Restored<LoadState> state =
        restore(
            release.resolve("load.savepoint"),
            env -> LoadJob.define(env, PIPELINE),
            new LoadSource(PIPELINE));

    assertThat(state.coordinator().horizons()).hasSize(3);
    assertThat(state.splits())
        .map(split -> split.substring(split.lastIndexOf('.') + 1))
        .containsExactlyInAnyOrder(
            "orders-0", "orders-1", "pulse-0", "pulse-1", "stock-0", "stock-1");
  }

  private static Restored<CaptureState> capture(Path savepoint) throws IOException {
    return restore(
        savepoint,
        env -> CaptureJob.define(env, PIPELINE, "test"),
        new CaptureSource(PIPELINE, new JobIdentity("test", "test")));
  }

  /** Reads a savepoint as Flink does, by the operator's id and with the source's serializers. */
  private static <P extends SourceSplit, S> Restored<S> restore(
      Path savepoint, Consumer<StreamExecutionEnvironment> job, Source<?, P, S> source)
      throws IOException {
    List<OperatorState> states =
        Checkpoints.loadCheckpointMetadata(
                in(Files.readAllBytes(savepoint), 0),
                ClassLoader.getSystemClassLoader(),
                savepoint.toString())
            .getOperatorStates()
            .stream()
            .toList();
    assertThat(operatorsOf(job))
        .containsAll(states.stream().map(OperatorState::getOperatorID).toList());
    OperatorState state =
        states.stream().filter(it -> it.getCoordinatorState() != null).findFirst().orElseThrow();

    // Flink puts four bytes of its own before each versioned value.
    S coordinator =
        versioned(
            source.getEnumeratorCheckpointSerializer(),
            in(state.getCoordinatorState().getData(), 4));
    List<String> splits = new ArrayList<>();
    for (OperatorStateHandle handle : state.getState(0).getManagedOperatorState()) {
      byte[] bytes = handle.asBytesIfInMemory().orElseThrow();
      for (long offset :
          handle.getStateNameToPartitionOffsets().get("SourceReaderState").getOffsets()) {
        splits.add(versioned(source.getSplitSerializer(), in(bytes, (int) offset + 4)).splitId());
      }
    }
    return new Restored<>(coordinator, splits);
  }

  private static List<OperatorID> operatorsOf(Consumer<StreamExecutionEnvironment> job) {
    StreamExecutionEnvironment env = StreamExecutionEnvironment.createLocalEnvironment();
    job.accept(env);
    return Stream.of(env.getStreamGraph().getJobGraph().getVerticesAsArray())
        .map(JobVertex::getOperatorIDs)
        .flatMap(List::stream)
        .map(OperatorIDPair::getGeneratedOperatorID)
        .toList();
  }

  private static <T> T versioned(SimpleVersionedSerializer<T> serializer, DataInputStream in)
      throws IOException {
    int version = in.readInt();
    return serializer.deserialize(version, in.readNBytes(in.readInt()));
  }

  private static DataInputStream in(byte[] bytes, int from) {
    return new DataInputStream(new ByteArrayInputStream(bytes, from, bytes.length - from));
  }

  private static <T> T entry(Path release, Entries<T> entries, String name) throws IOException {
    String key = entries.key(name) + "\t";
    return Files.readAllLines(release.resolve("control.tsv")).stream()
        .filter(line -> line.startsWith(key))
        .map(line -> Json.read(line.substring(key.length()), entries.type()))
        .findFirst()
        .orElseThrow();
  }
}
