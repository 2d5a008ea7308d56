package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Job;
import io.millrace.system.harness.Leaks;
import io.millrace.system.harness.Mongo;
import io.millrace.system.harness.Oplog;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Status;
import io.millrace.system.servers.MongoDeployment;
import io.millrace.system.servers.MongoOptions;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A masked collection moves to another database while capture cannot follow renames. */
class MaskingDoubtIT {
  private static final String SECRET = "hush-of-the-users";

  private enum Blindness {
    ROLLED_OPLOG,
    LOST_CONTROL_TOPIC
  }

  @AutoClose
  private final MongoDeployment server =
      MongoDeployment.replicaSet(
          Project.newFolder("mongodb"),
          1,
          MongoOptions.defaults().withOplogMegabytes(Oplog.MEGABYTES));

  @AutoClose private final Mongo mongo = Mongo.connect(server.uri());

  /** A pipeline that has run and stopped, and whose masked collection has since been moved. */
  private final class Moved implements AutoCloseable {
    final Pipeline pipeline = new Pipeline("doubt", mongo);
    final Source users =
        pipeline.source("users").insert("{_id: 1, name: 'ann', pin: '" + SECRET + "'}");
    final Source orders = pipeline.source("orders").insert("{_id: 1}");
    final Source people = pipeline.source(pipeline.name() + "-archive", "people");

    Moved() {
      pipeline.file().selectSiblingDatabases().transform(users.namespace(), "exclude: [pin]");
      Job run = pipeline.run();
      pipeline.awaitCaptured();
      run.stop();
      users.renameTo(people);
      users.insert("{_id: 2, name: 'bob', pin: '" + SECRET + "'}");
    }

    String awaitWaiting(Source source) {
      Status status =
          pipeline.awaitStatus(
              source.namespace() + " to wait",
              it ->
                  assertThat(it.of(source).path("errors").toString())
                      .contains("may be the masked collection " + users.namespace()));
      assertThat(status.healthy()).isFalse();
      return status.of(source).path("errors").path(0).asText();
    }

    @Override
    public void close() {
      pipeline.close();
    }
  }

  @Test
  @Tag("soak")
  void lookAheadThatFailsIsTriedAgain() {
    try (Moved moved = new Moved()) {
      // The first aggregate is that of the checks.
      mongo.admin(
          "{configureFailPoint: 'failCommand', mode: {skip: 1}, data: {failCommands: ['aggregate'], errorCode: 6, appName: 'millrace'}}");
      moved.pipeline.file().pipeline("state-dir", "empty");

      Job run = moved.pipeline.run();
      try {
        moved.pipeline.awaitOutput(run, "error 6 (HostUnreachable)");
      } finally {
        mongo.admin("{configureFailPoint: 'failCommand', mode: 'off'}");
      }

      moved.people.table().awaitRows("_id, name", "1|ann");
      run.stop();
      Leaks.assertNone(moved.pipeline, SECRET);
    }
  }

  @Test
  @Tag("soak")
  void collectionsThatWereOnlyStreamedOrLeftTheSelectionAreNotForgotten() {
    try (Pipeline pipeline = new Pipeline("rotated", mongo)) {
      String document = "{_id: 1, name: 'ann', pin: '" + SECRET + "'}";
      Source events = pipeline.source("events").insert(document);
      Source users = pipeline.source("users").insert(document);
      Source archived = pipeline.source(pipeline.name() + "-unselected", "users");
      pipeline
          .file()
          .transform(events.namespace(), "exclude: [pin]")
          .transform(users.namespace(), "exclude: [pin]");
      Job capture = pipeline.capture();
      pipeline.awaitCaptured();
      users.renameTo(archived);
      users.insert(document);
      events.renameTo(pipeline.source("january"));
      pipeline.awaitOutput(
          capture,
          "Finished the resync of " + events.namespace(),
          "Finished the resync of " + pipeline.name() + ".january");
      events.insert(document);
      pipeline.awaitCaptured();
      capture.stop();

      Source february = pipeline.source("february");
      Source restored = pipeline.source("restored");
      events.renameTo(february);
      archived.renameTo(restored);
      new Oplog(mongo).rollPast(new Oplog(mongo).newest());
      capture = pipeline.capture();

      february.topic().awaitKeysOf(february);
      pipeline.awaitOutput(capture, restored.namespace() + " waits");
      capture.stop();
      Leaks.assertNone(pipeline, SECRET);
    }
  }

  @Test
  void collectionWaitsAfterTheControlTopicIsLost() {
    collectionThatCouldBeTheMaskedOneWaitsAloneUntilTheFileDecides(Blindness.LOST_CONTROL_TOPIC);
  }

  @Test
  @Tag("soak")
  void collectionWaitsAfterTheOplogHasRolled() {
    collectionThatCouldBeTheMaskedOneWaitsAloneUntilTheFileDecides(Blindness.ROLLED_OPLOG);
  }

  private void collectionThatCouldBeTheMaskedOneWaitsAloneUntilTheFileDecides(Blindness blindness) {
    try (Moved moved = new Moved()) {
      Pipeline pipeline = moved.pipeline;
      Source unrelated = pipeline.source("unrelated").insert("{_id: 1, pin: 'public'}");
      switch (blindness) {
        case ROLLED_OPLOG -> new Oplog(mongo).rollPast(new Oplog(mongo).newest());
        case LOST_CONTROL_TOPIC -> pipeline.kafka().delete(List.of(pipeline.name() + ".control"));
      }

      Job run = pipeline.run();
      moved.users.table().awaitRows("_id, name", "2|bob");
      moved.people.insert("{_id: 3, name: 'cy', pin: '" + SECRET + "'}");
      moved.orders.insert("{_id: 2}").awaitLoaded();
      assertThat(moved.people.topic().events()).isEmpty();
      moved.awaitWaiting(moved.people);
      String advice = moved.awaitWaiting(unrelated);
      assertThat(pipeline.start("verify", moved.people.namespace()).awaitExit(1).output())
          .contains("not judged");
      // The doubt follows the collection.
      Source renamed = pipeline.source(pipeline.name() + "-archive", "staff");
      moved.people.renameTo(renamed);
      moved.awaitWaiting(renamed);
      run.stop();
      Leaks.assertNone(pipeline, SECRET);

      pipeline
          .file()
          .transform(renamed.namespace(), "exclude: [pin]")
          .source("accept-unmasked", advice.replaceFirst(".*'accept-unmasked: (.*?)'.*", "$1"));
      run = pipeline.run();

      renamed.table().awaitRows("_id, name", "1|ann", "3|cy");
      unrelated.awaitLoaded();
      pipeline.awaitHealth();
      run.stop();
      Leaks.assertNone(pipeline, SECRET);
    }
  }
}
