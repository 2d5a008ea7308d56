package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.model.Filters;
import com.mongodb.client.model.changestream.OperationType;
import io.millrace.system.harness.Background;
import io.millrace.system.harness.Churn;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Leaks;
import io.millrace.system.harness.Mongo;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Source;
import io.millrace.system.servers.MongoDeployment;
import io.millrace.system.servers.MongoOptions;
import java.util.List;
import java.util.stream.IntStream;
import org.bson.BsonDocument;
import org.bson.Document;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A sharded cluster through its router, with ranged and hashed collections. */
@Tag("soak")
class ShardedIT {
  private static final int DOCUMENTS = 3_000;

  @AutoClose
  private final MongoDeployment cluster =
      MongoDeployment.sharded(Project.newFolder("mongodb"), MongoOptions.defaults());

  private final Mongo mongo = Mongo.connect(cluster.uri());
  private final Pipeline pipeline = new Pipeline("sharded", mongo);
  private final Source ranged = pipeline.source("ranged");
  private final Source hashed = pipeline.source("hashed");
  // Nothing writes to these two, so their topics hold only the snapshot.
  private final Source stillRanged = pipeline.source("still_ranged");
  private final Source stillHashed = pipeline.source("still_hashed");

  @BeforeAll
  void start() {
    mongo.admin("{balancerStop: 1}");
    List.of(hashed, stillHashed).forEach(this::shardByHash);
    List.of(ranged, stillRanged).forEach(this::shardByRegion);
    pipeline.file().pipeline("parallelism", 2).source("scan.incremental.snapshot.chunk.size.mb", 1);
    pipeline.run();
    pipeline.awaitCaptured();
  }

  private void shardByHash(Source source) {
    mongo.admin("{shardCollection: '%s', key: {_id: 'hashed'}}".formatted(source.namespace()));
    source.fill(DOCUMENTS, 500);
  }

  private void shardByRegion(Source source) {
    mongo.admin("{shardCollection: '%s', key: {region: 1}}".formatted(source.namespace()));
    for (String middle : List.of("eu", "us")) {
      mongo.admin("{split: '%s', middle: {region: '%s'}}".formatted(source.namespace(), middle));
    }
    List<String> regions = List.of("asia", "eu", "us");
    regions.forEach(region -> move(source, region, "shard0", true));
    source.insert(0, DOCUMENTS, id -> "{_id: %d, region: '%s'}".formatted(id, regions.get(id % 3)));
    // The shard that gives a range away keeps its documents, as orphans, for a quarter of an hour.
    move(source, "us", "shard1", false);
  }

  @AfterAll
  void closeWhileTheServersAreUp() {
    pipeline.close();
    mongo.close();
  }

  @Test
  void snapshotHasEachDocumentOnce() {
    for (Source source : List.of(stillRanged, stillHashed)) {
      assertThat(
              source
                  .database()
                  .runCommand(new Document("collStats", source.name()))
                  .get("shards", Document.class))
          .containsOnlyKeys("shard0", "shard1");
      source.awaitLoaded();
      assertThat(source.topic().events().size()).isEqualTo(DOCUMENTS);
    }
  }

  @Test
  void writesToBothShardsArrive() {
    Churn churn = new Churn(hashed, DOCUMENTS);
    IntStream.range(0, 20).forEach(unused -> churn.round());

    hashed.awaitLoaded();
    hashed.topic().awaitKeysOf(hashed);
  }

  @Test
  void documentThatChangesShardStaysOneRowUntilItIsDeleted() {
    // A move is a delete on one shard and an insert on the other, and the two come in either order.
    for (int id = 0; id < 30; id += 3) {
      changeRegion(id, "asia", "us");
      // MongoDB refuses to move a document to where its orphan is, so this one is new.
      ranged.insert("{_id: %d, region: 'us'}".formatted(DOCUMENTS + id));
      changeRegion(DOCUMENTS + id, "us", "asia");
    }
    pipeline.awaitCaptured();
    ranged.awaitLoaded();
    ranged.topic().awaitKeysOf(ranged);

    changeRegion(0, "us", "asia");
    ranged.delete("{_id: {$in: [0, 3]}}");
    ranged.awaitLoaded();
    ranged.topic().awaitKeysOf(ranged);
  }

  @ParameterizedTest
  @CsvSource({
    "simple0, shard0, shard1",
    "simple1, shard1, shard0",
    "compound0, shard0, shard1",
    "compound1, shard1, shard0"
  })
  void documentThatGainsAFieldOfItsShardKeyStaysOneRow(String name, String without, String with) {
    Source source = pipeline.source(name);
    String zone = name.startsWith("compound") ? "zone: 1, " : "";
    mongo.admin("{shardCollection: '%s', key: {%sregion: 1}}".formatted(source.namespace(), zone));
    mongo.admin("{split: '%s', middle: {%sregion: 'a'}}".formatted(source.namespace(), zone));
    mongo.admin(
        "{moveChunk: '%s', find: {%sregion: null}, to: '%s'}"
            .formatted(source.namespace(), zone, without));
    mongo.admin(
        "{moveChunk: '%s', find: {%sregion: 'us'}, to: '%s'}"
            .formatted(source.namespace(), zone, with));
    source.insert("{%s_id: 1}".formatted(zone)).awaitLoaded();

    String noisy = pipeline.name() + "-" + name;
    mongo.admin("{enableSharding: '%s', primaryShard: '%s'}".formatted(noisy, without));
    Source noise = pipeline.source(noisy, "noise");

    // A slow commit among other writes makes the delete come after the insert.
    try (Mongo donor = connectTo(without);
        Background unused = new Background(step -> noise.insert("{}"));
        var events = source.driver().watch().cursor()) {
      donor.admin(
          "{configureFailPoint: 'failCommand', mode: {times: 1}, data: {failCommands: ['commitTransaction'], failInternalCommands: true, failLocalClients: true, blockConnection: true, blockTimeMS: 500}}");
      source
          .driver()
          .updateOne(
              BsonDocument.parse("{%sregion: null, _id: 1}".formatted(zone)),
              BsonDocument.parse("{$set: {region: 'us'}}"));
      assertThat(events.next().getOperationType()).isEqualTo(OperationType.INSERT);
    }

    pipeline.awaitCaptured();
    source.topic().awaitKeysOf(source);
    source.table().awaitRows("_id, region", "1|us");
  }

  @Test
  void maskedShardKeyReachesNoTopicAndNoStateFile() {
    try (Pipeline masked = new Pipeline("shardkey", mongo)) {
      Source users = masked.source("users");
      mongo.admin("{shardCollection: '%s', key: {email: 1}}".formatted(users.namespace()));
      masked
          .file()
          .source("poll.max.batch.size", 7)
          .transform(users.namespace(), "hash: [email]", "hash.key: k");
      Job capture = masked.capture();
      masked.awaitCaptured();

      // Enough for a commit to come in the middle of them, where the position is at an event.
      users.insert(0, 3000, id -> "{_id: %d, email: 'hush-of-the-users%d'}".formatted(id, id));
      users.topic().awaitKeysOf(users);
      capture.stop();

      Leaks.assertNone(masked, "hush-of-the-users");
    }
  }

  @Test
  void idOnTwoShardsIsReportedAndSurvivesTheDeleteOfOne() {
    ranged.insert("{_id: 'twin', region: 'asia'}").insert("{_id: 'twin', region: 'us'}");

    pipeline.awaitStatus(
        "the duplicate to be reported",
        status -> assertThat(status.of(ranged).path("errors").toString()).contains("_id"));

    ranged.delete("{_id: 'twin', region: 'us'}");
    pipeline.awaitCaptured();
    ranged.table().whereId("twin").awaitRows("region", "asia");
  }

  @Test
  void migrationIsNoChangeAndAResyncOrADropStillWorks() {
    Source migrating = pipeline.source("migrating");
    Source dropped = pipeline.source("dropped");
    shardByRegion(migrating);
    shardByHash(dropped);
    pipeline.awaitCaptured();
    int before = migrating.topic().events().size();
    move(migrating, "eu", "shard1", false);
    pipeline.awaitCaptured();
    assertThat(migrating.topic().events().size()).isEqualTo(before);

    pipeline.start("resync", migrating.namespace(), dropped.namespace()).awaitExit(0);
    pipeline.start("verify").awaitExit(0);
    dropped.driver().drop();
    dropped.table().awaitIds();
  }

  @Test
  void maskingRuleFollowsARenameAndVerifyAgrees() {
    try (Pipeline masked = new Pipeline("shardedmask", mongo)) {
      Source users = masked.source("users");
      mongo.admin("{shardCollection: '%s', key: {_id: 'hashed'}}".formatted(users.namespace()));
      users.insert(0, 10, id -> "{_id: %d, name: 'n', pin: 1}".formatted(id));
      masked.file().transform(users.namespace(), "exclude: [pin]");
      masked.run();
      masked.awaitCaptured();
      Source staff = masked.source("staff");

      users.renameTo(staff);

      staff.table().awaitRows("count(name), max(_extra)", "10|");
      assertThat(staff.table().columns()).doesNotContain("pin");
      masked.start("verify").awaitExit(0);
    }
  }

  private Mongo connectTo(String shard) {
    BsonDocument entry =
        mongo
            .client()
            .getDatabase("config")
            .getCollection("shards", BsonDocument.class)
            .find(Filters.eq(shard))
            .first();
    return Mongo.connect(
        "mongodb://" + entry.getString("host").getValue().substring(shard.length() + 1));
  }

  private void changeRegion(int id, String from, String to) {
    assertThat(
            ranged
                .driver()
                .updateOne(
                    BsonDocument.parse("{_id: %d, region: '%s'}".formatted(id, from)),
                    BsonDocument.parse("{$set: {region: '%s'}}".formatted(to)))
                .getMatchedCount())
        .isOne();
  }

  private void move(Source source, String region, String shard, boolean waitForDelete) {
    mongo.admin(
        "{moveChunk: '%s', find: {region: '%s'}, to: '%s', _waitForDelete: %b}"
            .formatted(source.namespace(), region, shard, waitForDelete));
  }
}
