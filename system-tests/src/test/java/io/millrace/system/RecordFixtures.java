package io.millrace.system;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.system.harness.Cluster;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/**
 * Saves what this release stores, for later releases to prove that they read it. It is not part of
 * the build. Run it once for each release, and never change what it wrote for an earlier one:
 *
 * <pre>mvn verify -Dit.test=RecordFixtures -Dfailsafe.failIfNoSpecifiedTests=false -Drelease=0.1.0
 * </pre>
 */
class RecordFixtures {
  private static final int DOCUMENTS = 20_000;

  @AutoClose private final Cluster cluster = new Cluster("");
  @AutoClose private final Pipeline pipeline = new Pipeline("fixture");
  private final Path folder = StoredTopicsIT.FIXTURES.resolve(System.getProperty("release"));

  @Test
  void record() throws IOException {
    Files.createDirectory(folder);
    Source stock = pipeline.source("stock").fill(DOCUMENTS, 200);
    Source orders = pipeline.source("orders").withImages().insert(StoredTopicsIT.FIRST);
    pipeline.file().kafka("partitions", 2).source("scan.incremental.snapshot.chunk.size.mb", 1);

    // Tiny batches make the snapshot slow enough to stop in its middle.
    String capture =
        cluster.run("capture", pipeline.file().copy().source("batch.size", 1), Map.of());
    pipeline.awaitTrue("the snapshot", () -> pipeline.kafka().length(stock.topic().name()) > 0);
    String inSnapshot = save(cluster.stop(capture), "capture-in-snapshot");
    capture = cluster.run("capture", pipeline.file(), Map.of(), "--fromSavepoint", inSnapshot);
    String load = cluster.run("load", pipeline.file(), Map.of());
    pipeline.awaitCaptured();
    StoredTopicsIT.change(orders);
    orders.awaitLoaded();
    stock.awaitLoaded();
    save(cluster.stop(capture), "capture-streaming");
    save(cluster.stop(load), "load");

    Map<String, String> control = new TreeMap<>();
    read(pipeline.name() + ".control")
        .forEach(
            record ->
                control.put(new String(record.key(), UTF_8), new String(record.value(), UTF_8)));
    write(
        "control.tsv",
        control.entrySet().stream().map(entry -> entry.getKey() + "\t" + entry.getValue()));
    write("orders.tsv", read(orders.topic().name()).map(RecordFixtures::line));
  }

  /** The partition, the generation header, and the key and value in hex. */
  private static String line(ConsumerRecord<byte[], byte[]> record) {
    return String.join(
        "\t",
        Integer.toString(record.partition()),
        new String(record.headers().lastHeader("generation").value(), UTF_8),
        HexFormat.of().formatHex(record.key()),
        record.value() == null ? "tombstone" : HexFormat.of().formatHex(record.value()));
  }

  private Stream<ConsumerRecord<byte[], byte[]>> read(String topic) {
    return pipeline.kafka().read(topic, IsolationLevel.READ_COMMITTED).stream();
  }

  private String save(String savepoint, String name) throws IOException {
    Files.copy(
        Path.of(URI.create(savepoint)).resolve("_metadata"), folder.resolve(name + ".savepoint"));
    return savepoint;
  }

  private void write(String name, Stream<String> lines) throws IOException {
    Files.write(
        folder.resolve(name),
        lines.map(line -> line.replace(pipeline.name(), "PIPELINE")).toList());
  }
}
