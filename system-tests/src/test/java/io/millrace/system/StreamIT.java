package io.millrace.system;

import static com.mongodb.client.model.Filters.eq;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.MongoCollection;
import io.millrace.system.harness.Event;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Status;
import java.time.Duration;
import org.apache.kafka.common.IsolationLevel;
import org.bson.BsonDocument;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Changes made while both jobs run: their order, their form in Kafka, and strangers' meddling. */
class StreamIT {
  @AutoClose private final Pipeline pipeline = new Pipeline("stream");
  private Job run;

  @BeforeAll
  void start() {
    pipeline.file().pipeline("parallelism", 2).kafka("partitions", 3);
    run = pipeline.run();
    pipeline.awaitCaptured();
  }

  @Test
  void updatesAndDeletesReachTheTableOfACollectionMadeLater() {
    Source orders = pipeline.source("orders").insert("{_id: 7, status: 'new', note: 'gift'}");
    orders.table().awaitRows("_id, _source, status, note", "7|" + orders.namespace() + "|new|gift");

    orders.update("{_id: 7}", "{$set: {status: 'paid'}, $unset: {note: 1}}");
    orders.table().awaitRows("_id, status, note", "7|paid|NULL");

    orders.delete(7);
    orders.table().awaitIds();
  }

  @Test
  void lookUpsInAClusteredCollectionReadOnlyTheirDocuments() {
    Source clustered = pipeline.source("clustered");
    clustered
        .database()
        .runCommand(
            BsonDocument.parse(
                "{create: 'clustered', clusteredIndex: {key: {_id: 1}, unique: true}}"));
    clustered.fill(5_000, 0).insert("{_id: 'a'}", "{_id: {k: 1}}", "{_id: 2.5}").awaitLoaded();
    clustered
        .database()
        .runCommand(
            BsonDocument.parse(
                "{profile: 1, filter: {'command.find': 'clustered', 'command.hint': {$exists: false}}}"));

    clustered.update("{_id: {$in: [1, 4998, 'a', {k: 1}, 2.5]}}", "{$set: {n: 1}}");
    clustered.table().awaitRows("countIf(n = 1)", "5");

    clustered.database().runCommand(BsonDocument.parse("{profile: 0}"));
    assertThat(clustered.database().getCollection("system.profile").find())
        .isNotEmpty()
        .allSatisfy(query -> assertThat(query.getInteger("docsExamined")).isLessThan(20));
  }

  @Test
  void changesOfOneTransactionToOneIdKeepTheirOrder() {
    Source account = pipeline.source("account").withImages();
    MongoCollection<BsonDocument> writes = account.driver();

    account.inTransaction(
        session -> {
          writes.insertOne(session, BsonDocument.parse("{_id: 1, step: 1}"));
          writes.updateOne(session, eq(1), BsonDocument.parse("{$set: {step: 2}}"));
          writes.updateOne(session, eq(1), BsonDocument.parse("{$set: {step: 3}}"));
          writes.deleteOne(session, eq(1));
          writes.insertOne(session, BsonDocument.parse("{_id: 1, step: 4}"));
        });

    account
        .topic()
        .awaitHistory(
            "1",
            event -> event.op() + " " + event.text("before.step") + " " + event.text("after.step"),
            "c null 1",
            "u 1 2",
            "u 2 3",
            "d 3 null",
            "tombstone null null",
            "c null 4");
    account.table().awaitRows("_id, step", "1|4");
  }

  @Test
  void idsDeletedAndAtOnceInsertedAgainAllComeBack() {
    Source reborn = pipeline.source("reborn").insert(0, 10_000, id -> "{_id: " + id + ", life: 1}");

    reborn.delete("{}");
    reborn.insert(0, 10_000, id -> "{_id: " + id + ", life: 2}");

    reborn.table().awaitRows("count(), uniqExact(_id), min(life)", "10000|10000|2");
    reborn.topic().awaitKeysOf(reborn);
  }

  @Test
  void deleteTouchesOnlyItsOwnCollection() {
    Source left = pipeline.source("left").insert("{_id: 1}", "{_id: 2}");
    Source right = pipeline.source("right").insert("{_id: 1}", "{_id: 2}");

    left.delete(1);
    right.insert("{_id: 3}");

    left.table().awaitIds("2");
    right.table().awaitIds("1", "2", "3");
  }

  @Test
  void eventsSayWhereAndWhenTheyHappened() {
    long before = System.currentTimeMillis();
    Source dated = pipeline.source("dated").insert("{_id: 'a'}");

    dated
        .topic()
        .awaitHistory(
            "a",
            event ->
                String.join(
                    " ",
                    event.idType(),
                    event.text("source.db"),
                    event.text("source.collection"),
                    event.text("after._id")),
            "string " + pipeline.name() + " dated a");

    Event event = dated.topic().events().get(0);
    assertThat(event.text("source.cluster_time")).isNotIn("null", "0");
    assertThat(Long.parseLong(event.text("ts_ms")))
        .isBetween(before - 1000, System.currentTimeMillis());
  }

  @Test
  void topicsAreCompactedAndTheirSubjectsStayCompatible() {
    String topic = pipeline.source(Pipeline.PULSE).topic().name();
    String week = Long.toString(Duration.ofDays(7).toMillis());

    assertThat(pipeline.kafka().describe(topic).partitions()).hasSize(3);
    assertThat(pipeline.kafka().setting(topic, "cleanup.policy")).isEqualTo("compact");
    assertThat(pipeline.kafka().setting(topic, "min.compaction.lag.ms")).isEqualTo(week);
    assertThat(pipeline.kafka().setting(topic, "delete.retention.ms")).isEqualTo(week);
    assertThat(pipeline.registry().subjects()).contains(topic + "-key", topic + "-value");
    assertThat(pipeline.registry().compatibility(topic + "-value"))
        .isEqualTo("BACKWARD_TRANSITIVE");
  }

  @Test
  void strangersRecordGoesToDeadLettersAndTheRestGoesOn() {
    Source inbox = pipeline.source("inbox").insert("{_id: 1}");
    inbox.awaitLoaded();

    pipeline.kafka().send(inbox.topic().name(), "not ours", "plain text");
    inbox.insert(2, 20, id -> "{_id: " + id + "}");

    inbox.awaitLoaded();
    pipeline.await(
        "the dead letter",
        () ->
            assertThat(
                    pipeline
                        .kafka()
                        .read(pipeline.name() + ".dead-letters", IsolationLevel.READ_COMMITTED))
                .extracting(letter -> new String(letter.value(), UTF_8))
                .containsExactly("plain text"));
  }

  @Test
  void columnAddedByHandShiftsNoValues() {
    Source parts = pipeline.source("parts").insert("{_id: 1, a: 'one', b: 'uno'}");
    parts.awaitLoaded();

    parts.table().storage().alter("ADD COLUMN remark String DEFAULT 'by hand' AFTER a");
    parts.insert("{_id: 2, a: 'two', b: 'dos'}");
    parts.table().awaitRows("_id, a, b", "1|one|uno", "2|two|dos");
    parts.insert("{_id: 3, a: 'three', b: 'tres', c: 3}");

    parts.table().awaitRows("_id, a, b, c", "1|one|uno|NULL", "2|two|dos|NULL", "3|three|tres|3");
    assertThat(parts.table().storage().rows("remark")).containsOnly("by hand");
  }

  /** Load's lag is worked out from these offsets, which must not wait out a ten-second poll. */
  @Test
  void offsetOfALoadedRowIsCommittedThoughNothingFollowsIt() {
    Source quiet = pipeline.source("quiet").insert("{_id: 1}");
    quiet.awaitLoaded();
    pipeline.await(
        "the group's offset",
        Duration.ofSeconds(7),
        () ->
            assertThat(
                    pipeline
                        .kafka()
                        .committed("millrace-" + pipeline.name() + "-load", quiet.topic().name()))
                .isPositive());
  }

  @Test
  void statusCountsMisfitsAndTheConsoleShowsNoContents() {
    Source cards = pipeline.source("cards").insert(4, 9, id -> "{_id: " + id + ", pin: 1}");
    cards.awaitLoaded();

    cards.insert("{_id: 2, pin: 'confidential'}", "{_id: 3, pin: 'confidential'}").awaitLoaded();

    Status status =
        pipeline.awaitStatus(
            "two misfits in a healthy pipeline",
            seen -> {
              assertThat(seen.misfits(cards, "pin")).isEqualTo(2);
              assertThat(seen.healthy()).as("%s", seen).isTrue();
            });
    assertThat(status.of(cards).path("phase").asText()).isEqualTo("streaming");
    assertThat(status.of(cards).path("topic").asText()).isEqualTo(cards.topic().name());
    assertThat(status.json().toString() + run.output()).doesNotContain("confidential");
  }
}
