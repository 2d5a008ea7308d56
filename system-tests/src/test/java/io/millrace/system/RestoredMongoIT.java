package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;

import io.millrace.system.harness.Event;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Mongo;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Source;
import io.millrace.system.servers.Credentials;
import io.millrace.system.servers.MongoDeployment;
import io.millrace.system.servers.MongoOptions;
import io.millrace.system.servers.Node;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** MongoDB is put back to a backup. Its user may read one database, and not the oplog. */
class RestoredMongoIT {
  /** A server, and a pipeline on it whose load job runs. */
  private static final class Deployment implements AutoCloseable {

    final MongoDeployment server =
        MongoDeployment.replicaSet(
            Project.newFolder("mongodb"),
            1,
            MongoOptions.defaults().withAuthentication(new Credentials("root", "tests-only")));

    final Node node = server.primary();
    final Mongo mongo = new Mongo(server.uri(), server.connect());
    final Pipeline pipeline = new Pipeline("mongoback", mongo);

    Deployment() {
      mongo.admin(
          "{createUser: 'reader', pwd: 'tests-only', roles: [{role: 'read', db: '%s'}]}"
              .formatted(pipeline.name()));
      pipeline.file().source("uri", "mongodb://reader:tests-only@" + server.hosts());
      pipeline.load();
    }

    Source backedUp(String name) {
      Source orders = pipeline.source(name).fill(100, 0);
      node.backUp();
      return orders;
    }

    void restore() {
      node.restore();
      awaitServer();
    }

    void holdElections(int count) {
      for (int i = 0; i < count; i++) {
        server.primary().restart();
      }
      awaitServer();
    }

    /** For a moment after it takes writes, it still refuses the cluster time that a client has. */
    void awaitServer() {
      server.primary();
      pipeline.await(
          "MongoDB",
          () ->
              assertThatNoException()
                  .isThrownBy(() -> pipeline.source(Pipeline.PULSE).documents()));
    }

    @Override
    public void close() {
      try (server;
          mongo) {
        pipeline.close();
      }
    }
  }

  @AutoClose private final Deployment shared = new Deployment();
  private final Pipeline pipeline = shared.pipeline;
  private Job capture;

  @BeforeAll
  void start() {
    capture = pipeline.capture();
    pipeline.awaitCaptured();
  }

  /** On a deployment of its own, since no event may have reached the stream. */
  @Test
  @Tag("soak")
  void writesThatOnlyTheSnapshotSawAreTakenBack() {
    try (Deployment own = new Deployment()) {
      Source orders = own.backedUp("unstreamed");
      long second = System.currentTimeMillis() / 1000;
      own.pipeline.awaitTrue(
          "the next second", () -> System.currentTimeMillis() / 1000 > second + 1);
      change(orders);
      Job first = own.pipeline.capture();
      orders.awaitLoaded();
      first.stop();

      own.restore();
      own.pipeline.capture();

      orders.awaitLoaded();
    }
  }

  @Test
  @Tag("soak")
  void runningCaptureFindsAPrimaryOfAnEarlierTerm() {
    try (Deployment own = new Deployment()) {
      own.pipeline
          .file()
          .source("uri", own.pipeline.file().value("source", "uri") + "/?replicaSet=rs0");
      Job running = own.pipeline.capture();
      own.pipeline.awaitCaptured();
      Source orders = own.backedUp("elected");
      own.holdElections(2);
      change(orders);
      orders.awaitLoaded();

      own.node.restore();

      orders.table().awaitCount(100);
      assertThat(running.output()).contains("elections have gone back");
      // The test's own client wants the old term back too.
      own.holdElections(2);
      orders.awaitLoaded();
    }
  }

  static Stream<Arguments> circumstances() {
    return Stream.of(
            Arguments.of(false, 0),
            Arguments.of(true, 5000),
            Arguments.of(false, 5000),
            Arguments.of(true, 0))
        .limit(Project.size(2, 4));
  }

  @ParameterizedTest(name = "capture away: {0}, later writes: {1}")
  @MethodSource("circumstances")
  void tablesFollowTheRestore(boolean away, int laterWrites) {
    Source orders = shared.backedUp("orders_" + away + laterWrites);
    change(orders);
    orders.awaitLoaded();
    if (away) {
      capture.stop();
    }

    shared.restore();
    if (laterWrites > 0) {
      orders.insert(1000, 1000 + laterWrites, id -> "{_id: " + id + "}");
    }
    if (away) {
      capture = pipeline.capture();
    }

    orders.table().awaitCount(100 + laterWrites);
    orders.awaitLoaded();
    orders.topic().awaitKeysOf(orders);
    assertThat(capture.output()).contains("MongoDB has gone back");
  }

  @Test
  void restartThatLosesNothingNeedsNoResync() {
    pipeline.awaitStatus(
        "the resyncs to end",
        status -> assertThat(status.json().findValuesAsText("phase")).containsOnly("streaming"));
    Source orders = pipeline.source("restarted").insert("{_id: 1}");
    orders.awaitLoaded();
    int said = capture.output().length();

    shared.node.restart();
    shared.awaitServer();
    orders.insert("{_id: 2}").awaitLoaded();

    assertThat(capture.output().substring(said)).doesNotContain("gone back");
    assertThat(orders.topic().events()).extracting(Event::op).containsExactly("c", "c");
  }

  private static void change(Source orders) {
    orders.insert(100, 140, id -> "{_id: " + id + "}");
    orders.update("{_id: {$lt: 10}}", "{$set: {n: 1}}");
    orders.delete(50);
  }
}
