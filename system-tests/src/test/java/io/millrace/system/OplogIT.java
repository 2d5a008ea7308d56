package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.MongoCollection;
import io.millrace.system.harness.Event;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Mongo;
import io.millrace.system.harness.Oplog;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Proxy;
import io.millrace.system.harness.SharedServers;
import io.millrace.system.harness.Source;
import io.millrace.system.servers.MongoDeployment;
import io.millrace.system.servers.MongoOptions;
import java.time.Duration;
import java.util.List;
import org.bson.Document;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A MongoDB of its own, whose oplog is small enough to roll. */
@Tag("soak")
class OplogIT {
  @AutoClose
  private final MongoDeployment server =
      MongoDeployment.replicaSet(
          Project.newFolder("mongodb"),
          1,
          MongoOptions.defaults().withOplogMegabytes(Oplog.MEGABYTES));

  private final Mongo mongo = Mongo.connect(server.uri());
  private final Oplog oplog = new Oplog(mongo);
  private final Pipeline pipeline = new Pipeline("oplog", mongo);

  private Job capture;

  @BeforeAll
  void start() {

    capture = pipeline.capture();
    pipeline.load();
    pipeline.awaitCaptured();
  }

  /** Made by the test itself, so that no other test's resync has read it. */
  private Source loaded(String name) {
    Source orders =
        pipeline.source(name).insert("{_id: 1, v: 'a'}", "{_id: 2, v: 'a'}", "{_id: 3, v: 'a'}");
    orders.awaitLoaded();
    return orders;
  }

  @AfterAll
  void closeWhileTheServerIsUp() {
    pipeline.close();
    mongo.close();
  }

  @Test
  void idleCollectionIsNotLaggingAndResumesWithoutResync() {
    Source orders = loaded("idle");
    long idleSince = System.nanoTime();
    oplog.rollPast(oplog.newest());

    pipeline.awaitStatus(
        "no lag",
        status -> {
          assertThat(status.healthy()).as("%s", status).isTrue();
          assertThat(Duration.ofNanos(System.nanoTime() - idleSince))
              .isGreaterThan(Duration.ofSeconds(6));
          assertThat(status.of(orders).required("capture_lag_ms").asLong()).isLessThan(3000);
          assertThat(status.of(orders).required("load_lag_ms").asLong()).isLessThan(3000);
        });
    capture.stop();
    capture = pipeline.capture();
    orders.set(3, "{v: 'b'}");

    orders.topic().awaitHistory("3", Event::op, "c", "u");
    assertThat(capture.output()).doesNotContainIgnoringCase("resync");
  }

  @Test
  void lostHistoryIsReportedAndRepairedByAResync() {
    Source orders = loaded("lost");
    capture.stop();
    orders.set(1, "{v: 'b'}");
    orders.delete(2);
    oplog.rollPast(oplog.newest());

    capture = pipeline.capture();

    orders.awaitLoaded();
    orders.topic().awaitKeysOf(orders);
    assertThat(capture.output()).containsIgnoringCase("resync").containsIgnoringCase("oplog");
  }

  @Test
  void anotherClusterIsRefusedAndNoRowChanges() {
    Source orders = loaded("orders");
    capture.stop();
    List<String> rows = orders.table().rows("_id, v");
    int events = orders.topic().events().size();
    Mongo other = SharedServers.get().mongo();
    MongoCollection<Document> namesake =
        other.client().getDatabase(pipeline.name()).getCollection("orders");
    namesake.insertOne(new Document("_id", 1).append("v", "from the wrong cluster"));

    Job refused =
        pipeline.start(pipeline.file().copy().source("uri", other.uri()), "capture").awaitExit(1);
    namesake.drop();

    assertThat(refused.output()).contains("accept-cluster");
    assertThat(orders.topic().events()).hasSize(events);
    assertThat(orders.table().rows("_id, v")).containsExactlyInAnyOrderElementsOf(rows);

    capture = pipeline.capture();
    pipeline.awaitCaptured();
  }

  /** MongoDB is as silent while it passes over a long stretch of other databases' writes. */
  @Test
  void streamThatTakesLongerToOpenThanTheTimeOutStillOpens() {
    try (Pipeline slow = new Pipeline("slow");
        Proxy proxy = slow.proxyMongo()) {
      proxy.slowDown("$changeStream", Duration.ofSeconds(3));
      slow.file().source("connection.options", "socketTimeoutMS=2000");

      slow.capture();

      slow.awaitCaptured();
    }
  }
}
