package io.millrace.system;

import static com.mongodb.client.model.Filters.eq;
import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.MongoCollection;
import io.millrace.system.harness.Event;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.SharedServers;
import io.millrace.system.harness.Source;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.bson.Document;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What happens in MongoDB, and to the file, while capture is stopped. All share one stop. */
class StoppedCaptureIT {
  private enum Images {
    ON,
    OFF,
    EXPIRED
  }

  @AutoClose private final Pipeline pipeline = new Pipeline("stopped");
  private final Source added = pipeline.source("added");
  private final Source spread = pipeline.source("spread");
  private Job capture;

  @BeforeAll
  void changeEverythingDuringOneStop() {
    Arrays.stream(Upheaval.values()).forEach(upheaval -> upheaval.arrange(pipeline));
    for (Images images : Images.values()) {
      Source source = images == Images.OFF ? source(images) : source(images).withImages();
      source.insert("{_id: 1, v: 'a'}", "{_id: 2, v: 'a'}", "{_id: 3, v: 'a'}");
    }
    added.fill(10, 0);
    spread.fill(20, 0);
    String selected = "pulse,orders,tmp,archive,spread,images-.*";
    pipeline.file().selectSiblingDatabases().source("collection", selected);
    Job first = pipeline.capture();
    pipeline.start(pipeline.file().copy().without("source"), "load");
    pipeline.awaitCaptured();
    Arrays.stream(Upheaval.values()).forEach(upheaval -> upheaval.awaitArranged(pipeline));
    assertThat(pipeline.kafka().topics(added.topic().name())).isEmpty();

    first.stop();
    Arrays.stream(Upheaval.values()).forEach(upheaval -> upheaval.apply(pipeline));
    for (Images images : Images.values()) {
      Source source = source(images);
      source.set(1, "{v: 'b'}");
      source.delete(1);
      source.set(2, "{v: 'b'}");
      source.delete(2);
      source.insert("{_id: 2, v: 'c'}");
      source.set(3, "{v: 'b'}");
    }
    expireImages(source(Images.EXPIRED));
    pipeline.kafka().increasePartitions(spread.topic().name(), 4);
    spread.update("{}", "{$set: {n: 1}}");
    pipeline.file().source("collection", selected + ",added");

    capture = pipeline.capture();
    pipeline.awaitCaptured();
  }

  private Source source(Images images) {
    return pipeline.source("images-" + images.name().toLowerCase(Locale.ROOT));
  }

  /** Does what MongoDB's expiry does, but to one collection and now. */
  private static void expireImages(Source source) {
    BsonValue uuid =
        source
            .database()
            .listCollections(BsonDocument.class)
            .filter(eq("name", source.name()))
            .first()
            .getDocument("info")
            .get("uuid");
    MongoCollection<Document> images =
        SharedServers.get()
            .mongo()
            .client()
            .getDatabase("config")
            .getCollection("system.preimages");
    assertThat(images.deleteMany(eq("_id.nsUUID", uuid)).getDeletedCount()).isEqualTo(5);
  }

  @ParameterizedTest
  @EnumSource
  void updateOfADocumentSinceDeletedLeavesNoRowAndNoEmptyEvent(Images images) {
    Source source = source(images);

    source.table().awaitRows("_id, v", "2|c", "3|b");

    source.topic().awaitKeysOf(source);
    List<Event> events = source.topic().events();
    assertThat(events)
        .filteredOn(Event::isLive)
        .extracting(event -> event.text("after.v"))
        .doesNotContain("null");
    assertThat(events)
        .filteredOn(event -> event.id().equals("3"))
        .extracting(Event::op)
        .containsExactly("r", "u");
  }

  @Test
  void imagesGiveEachChangeAsItWasMade() {
    source(Images.ON)
        .topic()
        .awaitHistory(
            "2",
            event -> event.op() + " " + event.text("before.v") + " " + event.text("after.v"),
            "r null a",
            "u a b",
            "d b null",
            "tombstone null null",
            "c null c");
  }

  @ParameterizedTest
  @EnumSource
  void tablesFollowDropsAndRenames(Upheaval upheaval) {
    upheaval.awaitApplied(pipeline);
  }

  @Test
  void collectionAddedToTheFileIsRead() {
    added.awaitLoaded();

    assertThat(capture.output()).containsIgnoringCase("resync").contains(added.namespace());
  }

  @Test
  void restartKeepsToThePartitionCountOfTheTopicsCreation() {
    spread.awaitLoaded();

    assertThat(spread.topic().events()).hasSize(40).extracting(Event::partition).containsOnly(0);
  }

  /** On a pipeline of its own, since the resync adds to every topic. */
  @Test
  @Tag("soak")
  void lostStateIsRepairedByAResyncThatAlsoFindsDeletes() {
    try (Pipeline own = new Pipeline("stateless")) {
      Source orders = own.source("orders").fill(10, 0);
      Job first = own.capture();
      own.load();
      own.awaitCaptured();
      orders.awaitLoaded();
      first.stop();
      orders.delete(1);
      orders.set(2, "{n: 2}");
      own.file().pipeline("state-dir", "empty");

      Job amnesiac = own.capture();

      orders.awaitLoaded();
      orders.topic().awaitKeysOf(orders);
      assertThat(amnesiac.output()).containsIgnoringCase("resync");
    }
  }
}
