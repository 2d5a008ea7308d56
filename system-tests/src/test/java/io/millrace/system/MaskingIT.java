package io.millrace.system;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Event;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.PipelineFile;
import io.millrace.system.harness.Source;
import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Values that {@code transform:} keeps out never reach Kafka, and a doubtful rule fails closed. */
class MaskingIT {
  /** Part of every value and field name that must stay in MongoDB. */
  private static final String PRIVATE = "hush";

  private static final String KEY = "the key of the hashes";

  /** A collection with the users' rule for each test that changes one. */
  private static final List<String> WITH_IMAGES = List.of("users", "shaped", "renamed");

  private static final List<String> WITHOUT_IMAGES = List.of("moved", "unmet", "twice", "brief");

  @AutoClose private final Pipeline pipeline = new Pipeline("masking");

  private final Source notes = pipeline.source("notes");
  private Job run;

  @BeforeAll
  void start() {
    WITH_IMAGES.forEach(name -> mask(pipeline.source(name).withImages()));
    WITHOUT_IMAGES.forEach(name -> mask(pipeline.source(name)));
    maskVisits(pipeline);
    notes.insert("{_id: 1, text: 'public'}");
    pipeline.file().selectSiblingDatabases();
    run = pipeline.run();
    pipeline.awaitCaptured();
  }

  private void mask(Source users) {
    users.insert(user(1));
    pipeline
        .file()
        .transform(
            users.namespace(),
            "exclude: [hush_pin, cards.hush_number]",
            "hash: [email]",
            "hash.key: " + KEY);
  }

  private static Source maskVisits(Pipeline pipeline) {
    Source visits =
        pipeline
            .source("visits")
            .insert(
                "{_id: 1, email: 'hush1@example.com', page: {url: '/', hush_ip: 'hush'}, hush_agent: 'hush'}");
    pipeline
        .file()
        .transform(
            visits.namespace(), "include: [email, page.url]", "hash: [email]", "hash.key: " + KEY);
    return visits;
  }

  /** A masked collection that no snapshot has seen, since it is made again under the stream. */
  private Source madeAgain(String name, int id) {
    Source users = pipeline.source(name);
    users.driver().drop();
    users.insert(user(id)).table().awaitIds(Integer.toString(id));
    return users;
  }

  private static void insertUnexpectedShapes(Source users) {
    users.insert("{_id: 3, email: {work: ['hush@example.com']}, cards: {hush_number: 'hush'}}");
    users.insert("{_id: 4, cards: [[{hush_number: 'hush'}]]}");
  }

  private static String user(int id) {
    return "{_id: %d, name: 'n', email: 'hush%d@example.com', hush_pin: 1, cards: [{brand: 'visa', hush_number: 'hush'}]}"
        .formatted(id, id);
  }

  @AfterEach
  void nothingPrivateHasLeftMongoDb() {
    assertNothingPrivateIn(pipeline, run);
  }

  private static void assertNothingPrivateIn(Pipeline pipeline, Job run) {
    // The control topic may name the rules' fields, but holds no value.
    for (String topic : pipeline.kafka().topics(pipeline.name())) {
      String secret = topic.endsWith(".control") ? "@example.com" : PRIVATE;
      for (ConsumerRecord<byte[], byte[]> record :
          pipeline.kafka().read(topic, IsolationLevel.READ_UNCOMMITTED)) {
        String value = record.value() == null ? "" : new String(record.value(), ISO_8859_1);
        assertThat(value).as("a record of %s", topic).doesNotContain(secret, KEY);
      }
    }
    for (String subject : pipeline.registry().subjects()) {
      if (subject.startsWith(pipeline.name())) {
        assertThat(pipeline.registry().versions(subject))
            .noneMatch(schema -> schema.contains(PRIVATE));
      }
    }
    assertThat(run.output()).doesNotContain("@example.com", KEY);
  }

  @Test
  void includeKeepsOnlyItsFieldsAndHashesJoin() {
    Source users = pipeline.source("users");
    Source visits = pipeline.source("visits");
    visits.table().awaitRows("_id, page.url, _extra", "1|/|");
    users.table().awaitRows("_id, name, cards.brand, _extra", "1|n|['visa']|");

    assertThat(visits.table().columns())
        .containsExactlyInAnyOrder(
            "_id", "_id_type", "_source", "email", "page", "_changed_at", "_extra");
    assertThat(visits.table().rows("email"))
        .isEqualTo(users.table().rows("email"))
        .doesNotContain("NULL", "");
  }

  @Test
  void rulesCoverBothImagesAndValuesOfUnexpectedShape() {
    Source users = pipeline.source("shaped").insert(user(2));
    insertUnexpectedShapes(users);
    users.set(1, "{email: 'hush-new@example.com'}");
    users.delete(2);

    users.topic().awaitHistory("2", Event::op, "c", "d", "tombstone");
    users.table().awaitIds("1", "3", "4");
  }

  @Test
  void ruleFollowsItsCollectionThroughARenameAndARestartAndVerifyKnowsIt() {
    Source renamed = pipeline.source("users_old");
    ruleFollowsARename(pipeline.source("renamed"), renamed);
    ruleIsKeptAfterARestart(renamed);
    pipeline.start("verify").awaitExit(0);
  }

  private void ruleFollowsARename(Source users, Source renamed) {
    insertUnexpectedShapes(users);
    users.table().awaitIds("1", "3", "4");

    users.renameTo(renamed);
    renamed.insert(user(5));
    users.insert(user(6));

    renamed.table().awaitIds("1", "3", "4", "5");
    users.table().awaitIds("6");
  }

  private void ruleIsKeptAfterARestart(Source renamed) {
    stop();
    renamed.insert(user(7));

    run = pipeline.run();

    renamed.table().awaitIds("1", "3", "4", "5", "7");
  }

  @Test
  void ruleThatNamesTheIdIsABadFile() {
    PipelineFile file =
        pipeline
            .file()
            .copy()
            .transform(pipeline.source(Pipeline.PULSE).namespace(), "exclude: [_id]");

    assertThat(pipeline.start(file, "capture").awaitExit(2).output()).contains("names _id");
  }

  @Test
  void ruleThatMatchesNoCollectionIsRefused() {
    String misspelt = pipeline.name() + ".usres";
    PipelineFile file =
        pipeline
            .file()
            .copy()
            .withoutTransforms()
            .transform(misspelt, "exclude: [hush_pin]")
            .pipeline("name", pipeline.name() + "-typo")
            .pipeline("state-dir", "typo");

    assertThat(pipeline.start(file, "capture").awaitExit(1).output()).contains(misspelt);
  }

  @Test
  void ruleAddedOverExistingDataIsRefusedUntilThePurge() {
    ruleAddedOverExistingDataIsRefusedWithTheWayOut();
    runbooksPurgeRemovesAFieldFromKafkaAndClickHouse();
  }

  private void ruleAddedOverExistingDataIsRefusedWithTheWayOut() {
    notes.table().awaitIds("1");
    stop();
    PipelineFile file = pipeline.file().copy().transform(notes.namespace(), "exclude: [text]");

    assertThat(pipeline.start(file, "capture").awaitExit(1).output())
        .contains(notes.namespace())
        .containsIgnoringCase("purge");
  }

  private void runbooksPurgeRemovesAFieldFromKafkaAndClickHouse() {

    pipeline.file().transform(notes.namespace(), "exclude: [text]");
    pipeline.kafka().delete(List.of(notes.topic().name()));
    pipeline.clickHouse().execute("DROP VIEW " + notes.table().sql());
    notes.table().storage().drop();

    run = pipeline.run();

    notes.table().awaitRows("_id, text, _extra", "1|NULL|");
    assertThat(notes.topic().events())
        .extracting(event -> event.text("after.text"))
        .containsOnly("null");
  }

  @Test
  void ruleFollowsAMoveToAnotherDatabaseThoughTheNameIsUsedAgain() {
    Source users = madeAgain("moved", 6);
    Source moved = pipeline.source(pipeline.name() + "-archive", "people");

    behindALookUp(
        moved,
        6,
        () -> {
          users.renameTo(moved);
          users.insert(user(8));
        });

    moved.table().awaitRows("_id, name", "6|n");
    users.table().awaitIds("8");
  }

  @Test
  void ruleFollowsAMoveThatNoStreamMeetsBecauseTheStateIsLost() {
    Source users = madeAgain("unmet", 8);
    Source aside = pipeline.source("users_aside");
    Source moved = pipeline.source(pipeline.name() + "-attic", "members");
    stop();
    users.renameTo(aside);
    aside.renameTo(moved);
    users.insert(user(9));
    pipeline.file().pipeline("state-dir", "empty");

    run = pipeline.run();

    moved.table().awaitRows("_id, name", "8|n");
    users.table().awaitIds("9");
  }

  @Test
  void ruleFollowsTwoRenamesThatALookUpMeetsBeforeTheStream() {
    Source users = madeAgain("twice", 9);
    Source between = pipeline.source("users_between");
    Source moved = pipeline.source(pipeline.name() + "-archive", "clients");

    behindALookUp(
        moved,
        9,
        () -> {
          users.renameTo(between);
          between.renameTo(moved);
          users.insert(user(10));
        });

    moved.table().awaitRows("_id, name", "9|n");
    users.table().awaitIds("10");
  }

  @Test
  void ruleFollowsACollectionThatIsMadeAndRenamedBeforeTheStreamMeetsIt() {
    Source users = madeAgain("brief", 10);
    Source target = pipeline.source("staff");

    behindALookUp(
        target,
        11,
        () -> {
          users.driver().drop();
          users.insert(user(11)).renameTo(target);
        });

    target.table().awaitRows("_id, name", "11|n");
    // A later start would refuse a rule that matches no collection.
    users.insert(user(12)).table().awaitIds("12");
  }

  @Test
  @Tag("soak")
  void ruleAddedOverExistingDataIsRefusedAlsoWithoutTheControlTopic() {
    try (Pipeline own = new Pipeline("maskingnocontrol")) {
      Source visits = maskVisits(own);
      Job capture = own.capture();
      visits.topic().awaitKeysOf(visits);
      capture.stop();
      own.kafka().delete(List.of(own.name() + ".control"));
      own.file()
          .source("collection", visits.namespace())
          .withoutTransforms()
          .transform(visits.namespace(), "include: [page.url]");

      Job refused = own.capture();

      assertThat(refused.awaitExit(1).output())
          .contains(visits.namespace())
          .containsIgnoringCase("purge");
      assertNothingPrivateIn(own, capture);
    }
  }

  /** Checks the job's output too, which the check after the test no longer sees. */
  private void stop() {
    run.stop();
    assertThat(run.output()).doesNotContain("@example.com", KEY);
  }

  /** With no images, an update is looked up in the collection that has the name by then. */
  private void behindALookUp(Source target, int id, Runnable renames) {
    target.insert("{_id: %d, name: 'earlier'}".formatted(id)).awaitLoaded();
    run.pause();
    target.set(id, "{name: 'later'}");
    renames.run();
    run.resume();
  }
}
