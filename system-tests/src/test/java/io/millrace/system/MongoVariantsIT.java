package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.CreateCollectionOptions;
import io.millrace.system.harness.Background;
import io.millrace.system.harness.Churn;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Mongo;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Source;
import io.millrace.system.servers.MongoDeployment;
import io.millrace.system.servers.MongoOptions;
import io.millrace.system.servers.MongoVersion;
import java.time.Duration;
import org.bson.BsonDocument;
import org.bson.Document;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Each MongoDB release, and reading from secondaries. Every one is a download or three servers. */
@Tag("soak")
class MongoVariantsIT {
  private static final int DOCUMENTS = 5_000;

  @ParameterizedTest
  @EnumSource
  void releaseWorks(MongoVersion version) {
    try (MongoDeployment server =
            MongoDeployment.replicaSet(Project.newFolder("mongodb"), 1, MongoOptions.of(version));
        Mongo mongo = Mongo.connect(server.uri());
        Pipeline pipeline = new Pipeline("release", mongo);
        Pipeline single = new Pipeline("single", mongo)) {
      assertThat(mongo.admin("{buildInfo: 1}").getString("version").getValue())
          .isEqualTo(version.release());
      snapshotStreamRestartAndRename(pipeline);
      OneCollectionIT.changeInEveryWay(single);
      pipeline
          .source("log")
          .database()
          .createCollection("log", new CreateCollectionOptions().capped(true).sizeInBytes(4096));
      assertThat(pipeline.start("check").awaitExit(0).output().contains("capped collection evicts"))
          .isEqualTo(version == MongoVersion.V4_2);
    }
  }

  @Test
  void secondariesServeEveryRead() {
    try (MongoDeployment set =
            MongoDeployment.replicaSet(Project.newFolder("mongodb"), 3, MongoOptions.defaults());
        Mongo mongo = Mongo.connect(set.uri());
        Pipeline pipeline = new Pipeline("secondary", mongo)) {
      MongoDatabase database = mongo.client().getDatabase(pipeline.name());
      database.runCommand(BsonDocument.parse("{profile: 1, filter: {appName: 'millrace'}}"));
      pipeline.file().source("connection.options", "readPreference=secondary");

      snapshotStreamRestartAndRename(pipeline);

      // One read of the test's own shows that the profiler would have seen any other.
      try (Mongo same = Mongo.connect(set.uri() + "&appName=millrace")) {
        same.client().getDatabase(pipeline.name()).getCollection("probe").insertOne(new Document());
        same.client().getDatabase(pipeline.name()).getCollection("probe").find().first();
      }
      assertThat(
              database
                  .getCollection("system.profile")
                  .find(BsonDocument.parse("{op: {$in: ['query', 'getmore']}}")))
          .as("reads that reached the primary")
          .map(read -> read.getString("ns"))
          .containsExactly(pipeline.name() + ".probe");
    }
  }

  /**
   * A primary waits for open cursors before it deletes a range that has moved. A secondary cannot.
   */
  @Test
  void scanOfAShardsSecondaryMissesNothingWhenItsRangeMovesAway() {
    try (MongoDeployment cluster =
            MongoDeployment.sharded(Project.newFolder("mongodb"), 2, MongoOptions.defaults());
        Mongo mongo = Mongo.connect(cluster.uri());
        Pipeline pipeline = new Pipeline("heldcursor", mongo)) {
      Source stock = pipeline.source("stock");
      mongo.admin("{balancerStop: 1}");
      mongo.admin("{shardCollection: '%s', key: {_id: 1}}".formatted(stock.namespace()));
      String move =
          "{moveChunk: '"
              + stock.namespace()
              + "', find: {_id: 0}, to: '%s', _waitForDelete: true}";
      mongo.admin(move.formatted("shard0"));
      stock.fill(4 * DOCUMENTS, 0);
      pipeline
          .file()
          .source("connection.options", "readPreference=secondary")
          .source("batch.size", 2);
      Job capture = pipeline.capture();
      pipeline.awaitTrue("the scan", () -> pipeline.kafka().length(stock.topic().name()) > 0);

      capture.pause();
      long pausedAt = System.nanoTime();
      assertThat(pipeline.kafka().length(stock.topic().name())).isLessThan(2L * DOCUMENTS);
      mongo.admin(move.formatted("shard1"));
      pipeline.awaitTrue(
          "the cursor to age",
          () -> System.nanoTime() - pausedAt > Duration.ofSeconds(11).toNanos());
      capture.resume();

      stock.topic().awaitKeysOf(stock);
    }
  }

  @Test
  void changesOfAShardThatIsRemovedWhileCaptureIsAwayArrive() {
    try (MongoDeployment cluster =
            MongoDeployment.sharded(Project.newFolder("mongodb"), MongoOptions.defaults());
        Mongo mongo = Mongo.connect(cluster.uri());
        Pipeline pipeline = new Pipeline("removed", mongo)) {
      Source orders = pipeline.source("orders");
      String move =
          "{moveChunk: '"
              + orders.namespace()
              + "', find: {_id: 0}, to: '%s', _waitForDelete: true}";
      mongo.admin("{movePrimary: '%s', to: 'shard0'}".formatted(pipeline.name()));
      mongo.admin("{shardCollection: '%s', key: {_id: 1}}".formatted(orders.namespace()));
      mongo.admin(move.formatted("shard1"));
      orders.fill(10, 0);
      Job first = pipeline.run();
      pipeline.awaitCaptured();
      first.stop();

      orders.update("{}", "{$set: {n: 1}}");
      orders.delete(3);
      mongo.admin(move.formatted("shard0"));
      pipeline.await(
          "the shard to be removed",
          () ->
              assertThat(mongo.admin("{removeShard: 'shard1'}").toJson())
                  .contains("\"completed\""));
      pipeline.run();

      orders.awaitLoaded();
    }
  }

  private static void snapshotStreamRestartAndRename(Pipeline pipeline) {
    Source stock = pipeline.source("stock").fill(DOCUMENTS, 500);
    Churn churn = new Churn(stock, DOCUMENTS);
    pipeline.file().pipeline("parallelism", 2).source("scan.incremental.snapshot.chunk.size.mb", 1);
    try (Background writer = new Background(unused -> churn.round())) {
      Job first = pipeline.run();
      pipeline.awaitCaptured();
      first.kill();
      pipeline.run();
      pipeline.awaitCaptured();
      assertThat(writer.steps()).isPositive();
    }
    stock.awaitLoaded();
    pipeline.start("resync", stock.namespace()).awaitExit(0);
    pipeline.start("verify").awaitExit(0);

    pipeline.source("next").insert("{_id: 1, n: -1}").renameTo(stock);
    stock.table().awaitRows("_id, n", "1|-1");
    stock.topic().awaitKeysOf(stock);
  }
}
