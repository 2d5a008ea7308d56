package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Page;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.SqlSubscriber;
import java.io.IOException;
import java.io.StringReader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.avro.generic.GenericRecord;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/**
 * The manual's queries and its three subscribers, read from their pages. The subscribers have none
 * of our code, and read across schema changes.
 */
class ExamplesIT {
  @AutoClose private final Pipeline pipeline = new Pipeline("examples");
  private final Source orders = pipeline.source("orders").withImages();
  // The queries get a collection of their own, since the subscribers' test changes the orders.
  private final Source samples = pipeline.source("samples");
  private final Page types =
      page("types.md").section("Example queries").replace(orders.namespace(), samples.namespace());
  private final Page subscribing = page("subscribing.md");

  @BeforeAll
  void start() {
    String documents = types.blocks("js").get(0).replaceFirst("(?s)^[^(]*\\((.*)\\)$", "$1");
    for (Source source : List.of(orders, samples)) {
      source
          .driver()
          .insertMany(BsonArray.parse(documents).stream().map(BsonValue::asDocument).toList());
    }
    pipeline.file().kafka("partitions", 2);
    pipeline.run();
    orders.awaitLoaded();
    samples.awaitLoaded();
  }

  @Test
  void queriesGiveTheAnswersThatThePageShows() {
    List<String> queries = types.blocks("sql");

    assertThat(queries).hasSizeGreaterThan(4);
    for (String example : queries) {
      Map<Boolean, List<String>> lines =
          example.lines().collect(Collectors.partitioningBy(line -> line.startsWith("-- ")));
      String query = String.join("\n", lines.get(false));
      assertThat(pipeline.clickHouse().rows(query))
          .as(query)
          .isEqualTo(
              lines.get(true).stream().map(line -> line.substring(3).replace(" | ", "|")).toList());
    }
  }

  @Test
  void stockSubscribersReadAcrossSchemaChanges() throws Exception {
    flinkSqlFollowsTheCollectionAcrossSchemaChanges();
    apicurioDeserializerReadsEverySchemaVersion();
  }

  private void flinkSqlFollowsTheCollectionAcrossSchemaChanges() throws Exception {
    List<String> changelog = subscribing.section("Flink SQL: a changelog").statements("sql");
    String byCity = subscribing.section("Flink SQL: the live documents").statements("sql").get(0);
    try (SqlSubscriber sum = new SqlSubscriber(changelog.get(0), changelog.get(1))) {
      try (SqlSubscriber live = new SqlSubscriber(printedDdl(), byCity)) {
        awaitRows(live, "Ghent|2", "Oslo|1");
        awaitSumOfMongoDb(sum);

        orders.insert(
            "{_id: 4, total: 7, points: 1, coupon: 'spring', address: {city: 'Rome', floor: 2}}");
        orders.set(1, "{total: 100, 'address.city': 'Oslo'}");
        orders.delete(2);
        awaitRows(live, "Ghent|1", "Oslo|1", "Rome|1");
        awaitSumOfMongoDb(sum);
      }

      orders.set(4, "{total: 7.25, points: 1.5}");
      awaitSumOfMongoDb(sum);
    }

    // The newest DDL reads the records of every older schema too.
    String query = "SELECT id, `after`.points, `after`.coupon, `after`.items[1].sku FROM orders";
    try (SqlSubscriber live = new SqlSubscriber(printedDdl(), query)) {
      awaitRows(live, "1|null|null|flour", "3|null|null|null", "4|1.5|spring|null");
    }
  }

  private void apicurioDeserializerReadsEverySchemaVersion() throws IOException {
    Properties settings = new Properties();
    settings.load(new StringReader(subscribing.section("Java").blocks("properties").get(0)));
    List<String> seen = new ArrayList<>();
    try (var consumer = new KafkaConsumer<GenericRecord, GenericRecord>(settings)) {
      consumer.subscribe(List.of(orders.topic().name()));
      pipeline.await(
          "the records",
          () -> {
            consumer.poll(Duration.ofMillis(200)).forEach(record -> seen.add(describe(record)));
            assertThat(seen)
                .containsExactlyInAnyOrder(
                    "1 r 37.0",
                    "2 r 10.5",
                    "3 r 4.0",
                    "4 c 7.0",
                    "1 u 100.0",
                    "2 d",
                    "2 tombstone",
                    "4 u 7.25");
          });
    }
    assertThat(pipeline.registry().versions(orders.topic().name() + "-value"))
        .hasSizeGreaterThan(2);
  }

  private static String describe(ConsumerRecord<GenericRecord, GenericRecord> record) {
    GenericRecord event = record.value();
    String id = record.key().get("id") + " ";
    if (event == null) {
      return id + "tombstone";
    }
    return id
        + event.get("op")
        + (event.get("after") instanceof GenericRecord after ? " " + after.get("total") : "");
  }

  private String printedDdl() {
    String output = pipeline.start("check", "--flink-sql").awaitExit(0).output();
    Matcher ddl = Pattern.compile("(?s)CREATE TABLE `orders` \\(.*?\\n *\\);").matcher(output);
    assertThat(ddl.find()).as(output).isTrue();
    return ddl.group();
  }

  private void awaitSumOfMongoDb(SqlSubscriber sum) {
    BsonDocument total =
        orders
            .driver()
            .aggregate(List.of(BsonDocument.parse("{$group: {_id: 0, sum: {$sum: '$total'}}}")))
            .first();
    awaitRows(sum, Double.toString(total.getNumber("sum").doubleValue()));
  }

  private void awaitRows(SqlSubscriber query, String... expected) {
    pipeline.await(
        "Flink SQL's result", () -> assertThat(query.rows()).containsExactlyInAnyOrder(expected));
  }

  private Page page(String name) {
    return Page.of(name)
        .replace("shop.app_db.", pipeline.name() + ".app_db.")
        .replace("app_db", pipeline.name())
        .replace("kafka01:9092", pipeline.kafka().bootstrapServers())
        .replace("http://registry01:8080", pipeline.registry().url())
        .replace("my-consumer", pipeline.name());
  }
}
