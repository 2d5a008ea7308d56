package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Job;
import io.millrace.system.harness.Mongo;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Source;
import io.millrace.system.servers.Credentials;
import io.millrace.system.servers.MongoDeployment;
import io.millrace.system.servers.MongoOptions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A user who may read one database has only that database's stream, which ends at its drop. */
@Tag("soak")
class OneDatabaseUserIT {
  /**
   * Such a user may not read the replica set's id. A key cannot be rotated at will, so the test
   * changes the one on record.
   */
  @Test
  void clusterIsStillKnownOnceItsKeyAndEveryCollectionAreNew() {
    MongoOptions options =
        MongoOptions.defaults().withAuthentication(new Credentials("root", "tests-only"));
    try (MongoDeployment server =
            MongoDeployment.replicaSet(Project.newFolder("mongodb"), 1, options);
        Mongo mongo = new Mongo(server.uri(), server.connect());
        Pipeline pipeline = new Pipeline("renewed", mongo)) {
      mongo.admin(
          "{createUser: 'reader', pwd: 'tests-only', roles: [{role: 'read', db: '%s'}]}"
              .formatted(pipeline.name()));
      pipeline.file().source("uri", "mongodb://reader:tests-only@" + server.hosts());
      Job first = pipeline.capture();
      pipeline.awaitCaptured();
      pipeline.source(Pipeline.PULSE).driver().drop();
      pipeline.awaitCaptured();
      pipeline.await(
          "a new look at the cluster",
          () -> assertThat(pipeline.controlEntries()).containsKey("cluster/capture"));
      first.stop();
      pipeline
          .kafka()
          .send(
              pipeline.name() + ".control",
              "owner/capture",
              pipeline
                  .controlEntries()
                  .get("owner/capture")
                  .replaceFirst("(\"marks\":\\[\")\\w+", "$1rotated"));

      pipeline.capture();

      pipeline.awaitCaptured();
    }
  }

  @Test
  void maskingRuleFollowsARenameThatALookUpMeetsBeforeTheStream() {
    MongoOptions options =
        MongoOptions.defaults().withAuthentication(new Credentials("root", "tests-only"));
    try (MongoDeployment server =
            MongoDeployment.replicaSet(Project.newFolder("mongodb"), 1, options);
        Mongo mongo = new Mongo(server.uri(), server.connect());
        Pipeline pipeline = new Pipeline("narrow", mongo)) {
      Source users = pipeline.source("users").insert("{_id: 1, pin: 1}");
      Source staff = pipeline.source("staff").insert("{_id: 1, name: 'earlier'}");
      mongo.admin(
          "{createUser: 'reader', pwd: 'tests-only', roles: [{role: 'read', db: '%s'}]}"
              .formatted(pipeline.name()));
      pipeline
          .file()
          .source("uri", "mongodb://reader:tests-only@" + server.hosts())
          .transform(users.namespace(), "exclude: [pin]");
      Job run = pipeline.run();
      pipeline.awaitCaptured();

      run.pause();
      staff.set(1, "{name: 'later'}");
      users.database().drop();
      users.insert("{_id: 1, name: 'moved', pin: 2}").renameTo(staff);
      run.resume();

      staff.table().awaitRows("_id, name", "1|moved");
      users.table().awaitCount(0);
      assertThat(pipeline.registry().versions(staff.topic().name() + "-value"))
          .noneMatch(schema -> schema.contains("\"pin\""));
    }
  }
}
