package io.millrace.system;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Source;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Today's load reads the topic bytes that each release wrote, with no MongoDB and no capture. */
class StoredTopicsIT {
  static final Path FIXTURES = Project.ROOT.resolve("system-tests/src/test/fixtures");

  static final String[] FIRST = {
    """
    {_id: 1, total: 10, price: 3, paid: true, at: ISODate('2025-03-01T09:30:00.250Z'),
     customer: ObjectId('65a1b2c3d4e5f60718293a4b'), address: {city: 'Ghent'}, 'a.b': 'größe',
     items: [{sku: 'flour', n: 2}], views: {'2025-03-01': 4}, raw: BinData(0, 'AQI=')}""",
    "{_id: '1', total: 20}",
    "{_id: {region: 'eu', n: 2.5}, total: 30}"
  };

  /** A wider number of each sort, a new field, a misfit and a delete. */
  static void change(Source orders) {
    orders.insert(
        "{_id: 2, total: 2.5, price: NumberDecimal('19.99'), paid: 'later', address: {zip: 9000}}");
    orders.update("{_id: '1'}", "{$set: {total: 21}}");
    orders.insert("{_id: 3}").delete(3);
  }

  static List<Path> releases() throws IOException {
    try (Stream<Path> folders = Files.list(FIXTURES)) {
      return folders.toList();
    }
  }

  @ParameterizedTest
  @MethodSource("releases")
  void tableIsRebuiltFromTheStoredTopics(Path release) throws IOException {
    try (Pipeline pipeline = new Pipeline("stored")) {
      Source orders = pipeline.source("orders");
      restore(pipeline, orders.topic().name(), release);

      pipeline.load();

      orders
          .table()
          .awaitRows(
              "_id, _id_type, total, price, paid, address.city, address.zip, _extra",
              "1|number|10|3|true|Ghent|NULL|",
              "1|string|21|NULL|NULL|NULL|NULL|",
              "{\"region\": \"eu\", \"n\": {\"$numberDouble\": \"2.5\"}}|object|30|NULL|NULL|NULL|NULL|",
              "2|number|2.5|19.99|NULL|NULL|9000|{\"paid\": \"later\"}");
      orders
          .table()
          .with("WHERE paid")
          .awaitRows(
              "at, customer, a_x002E_b, items, views, hex(raw)",
              "2025-03-01 09:30:00.250|65a1b2c3d4e5f60718293a4b|größe|[('flour',2)]|{'2025-03-01':4}|0102");
      assertThat(pipeline.deadLetters()).isZero();
    }
  }

  private static void restore(Pipeline pipeline, String topic, Path release) throws IOException {
    String control = pipeline.name() + ".control";
    pipeline.kafka().createCompacted(control, 1);
    String topicId = pipeline.kafka().createCompacted(topic, 2).toString();
    List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
    for (String line : Files.readAllLines(release.resolve("orders.tsv"))) {
      String[] parts = line.split("\t", -1);
      byte[] value = parts[3].equals("tombstone") ? null : HexFormat.of().parseHex(parts[3]);
      var record =
          new ProducerRecord<>(
              topic, Integer.valueOf(parts[0]), HexFormat.of().parseHex(parts[2]), value);
      record.headers().add("generation", parts[1].getBytes(UTF_8));
      records.add(record);
    }
    for (String line : Files.readAllLines(release.resolve("control.tsv"))) {
      // Kafka chooses a topic's id, so that is the one thing that cannot be restored.
      String[] entry =
          line.replace("PIPELINE", pipeline.name())
              .replaceFirst("(?<=\"topicId\":\")[^\"]+", topicId)
              .split("\t", -1);
      if (entry[0].contains(".orders")) {
        records.add(
            new ProducerRecord<>(control, entry[0].getBytes(UTF_8), entry[1].getBytes(UTF_8)));
      }
    }
    pipeline.kafka().send(records);
  }
}
