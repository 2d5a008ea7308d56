package io.millrace.system.soak;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.MongoChangeStreamCursor;
import com.mongodb.client.model.changestream.ChangeStreamDocument;
import com.mongodb.client.model.changestream.FullDocument;
import io.millrace.system.checker.Anomaly;
import io.millrace.system.checker.Change;
import io.millrace.system.checker.Checker;
import io.millrace.system.checker.Filter;
import io.millrace.system.checker.Key;
import io.millrace.system.harness.Event;
import io.millrace.system.harness.Oplog;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Table;
import io.millrace.system.harness.Waiter;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.avro.generic.GenericRecord;
import org.bson.BsonDocument;
import org.bson.BsonTimestamp;

/** Once the faults and the writes have ended, hands the checker each copy of the data. */
final class Judge {
  private static final int SHOWN_ANOMALIES = 10;
  private static final Key LAST_ENTRY = new Key("number", "1000000000");

  private final Rig rig;
  private final Shop shop;
  private final BsonTimestamp began;

  /** Make it after the snapshot and before the workload. */
  Judge(Rig rig) {
    this.rig = rig;
    this.shop = rig.shop;
    BsonTimestamp newest = new Oplog(rig.mongo).newest();
    this.began = new BsonTimestamp(newest.getValue() + 1);
  }

  /** Returns how many changes the history has. Call it while nothing is written. */
  int judgeHistory() {
    List<Change> made = changesOfTheLedger();
    awaitTables();
    rig.pipeline.await("the history table", () -> checkHistory(made));
    rig.pipeline.awaitCaptured();
    rig.pipeline.source(Pipeline.PULSE).awaitLoaded();
    checkHistory(made);
    assertNone("the ledger's topic", Checker.history(made, changesInTopic()));
    return made.size();
  }

  /**
   * Stops the jobs on the way, replays the tables of these collections, and returns how many
   * documents there are.
   */
  long judgeCopies(List<Source> replayed) {
    rig.pipeline.awaitStatus(
        "the resyncs to end",
        status -> assertThat(status.json().findValuesAsText("phase")).containsOnly("streaming"));
    awaitTables();
    rig.job("capture").stop();
    rig.job("load").stop();
    for (Source source : shop.all()) {
      checkTable(source.table(), source);
      checkSubscriber(source);
    }
    checkTable(shop.prices().table(), shop.prices());
    checkTable(shop.keptPrices(), shop.prices());
    assertThat(rig.pipeline.deadLetters()).as("dead letters").isZero();
    Parallel.forEach(replayed, this::checkAfterCompaction);
    return shop.all().stream().mapToLong(source -> source.driver().countDocuments()).sum();
  }

  private void awaitTables() {
    for (Source source : shop.all()) {
      // A resync that a late drop or rename began may still be under way.
      rig.pipeline.await("the live table", () -> checkTable(source.table(), source));
    }
  }

  private void checkAfterCompaction(Source source) {
    source.topic().compactAwayTombstones();
    checkSubscriber(source);
    Table copy = rig.pipeline.table(source.name() + "_replayed");
    rig.command("replay", source.table().routedName(), "--into", copy.routedName()).awaitExit(0);
    checkTable(copy, source);
  }

  private void checkTable(Table table, Source source) {
    List<BsonDocument> documents = source.documents();
    assertNone(table.sql(), Checker.table(source.namespace(), documents, table.dump()));
    // A table that was rebuilt empty has seen no id, and so shows them as text.
    (documents.isEmpty() ? Stream.<Filter>empty() : filtersFor(source))
        .forEach(
            filter ->
                assertNone(
                    table.sql() + " " + filter.where(),
                    Checker.filtered(
                        source.namespace(), documents, filter, table.with(filter.where()).dump())));
  }

  /** Ranges on each column of the table's sorting and partition keys. */
  private Stream<Filter> filtersFor(Source source) {
    Stream<Filter> ids = Filter.ranges("_id", IntStream.of(1, 150, 2999));
    if (source.equals(shop.accounts())) {
      return Stream.concat(ids, Filter.ranges("status", Workload.STATUSES.toArray(String[]::new)));
    }
    return source.equals(shop.ledger())
        ? Stream.concat(ids, Filter.ranges("day", IntStream.range(0, Workload.DAYS)))
        : ids;
  }

  private void checkSubscriber(Source source) {
    List<GenericRecord> images =
        source.topic().folded().values().stream()
            .map(event -> (GenericRecord) event.value().get("after"))
            .toList();
    assertNone(
        source.topic().name(), Checker.subscriber(source.namespace(), source.documents(), images));
  }

  private void checkHistory(List<Change> made) {
    List<Change> recorded =
        shop
            .history()
            .with("WHERE _op != 'r' ORDER BY _version")
            .rows("_op, _id, _id_type, stamp")
            .stream()
            .map(row -> row.split("\\|", -1))
            .map(cells -> new Change(cells[0], Key.parse(cells[1], cells[2]), cells[3]))
            .toList();
    assertNone(shop.history().sql(), Checker.history(made, recorded));
  }

  private List<Change> changesInTopic() {
    return shop.ledger().topic().events().stream()
        .filter(event -> List.of("c", "u", "d").contains(event.op()))
        .map((Event event) -> new Change(event.op(), event.key(), event.text("after.stamp")))
        .toList();
  }

  /** By MongoDB's own account, since the workload cannot know what became of a failed write. */
  private List<Change> changesOfTheLedger() {
    shop.ledger().insert("{_id: " + LAST_ENTRY.id() + ", stamp: 0, status: 'new'}");
    List<Change> changes = new ArrayList<>();
    long deadline = System.nanoTime() + Waiter.PATIENCE.toNanos();
    try (MongoChangeStreamCursor<ChangeStreamDocument<BsonDocument>> stream =
        shop.ledger()
            .driver()
            .watch()
            .fullDocument(FullDocument.REQUIRED)
            .startAtOperationTime(began)
            .cursor()) {
      while (changes.isEmpty() || !changes.get(changes.size() - 1).key().equals(LAST_ENTRY)) {
        assertThat(deadline - System.nanoTime()).as("time left to read the oplog").isPositive();
        ChangeStreamDocument<BsonDocument> event = stream.tryNext();
        if (event != null) {
          changes.add(change(event));
        }
      }
    }
    return changes;
  }

  private static Change change(ChangeStreamDocument<BsonDocument> event) {
    Key key = Key.of(event.getDocumentKey().get("_id"));
    return switch (event.getOperationType()) {
      case INSERT -> new Change("c", key, stamp(event));
      case UPDATE, REPLACE -> new Change("u", key, stamp(event));
      case DELETE -> new Change("d", key, "");
      default -> throw new AssertionError("The workload never does this to the ledger: " + event);
    };
  }

  private static String stamp(ChangeStreamDocument<BsonDocument> event) {
    return Integer.toString(event.getFullDocument().getInt32("stamp").getValue());
  }

  private static void assertNone(String copy, List<Anomaly> anomalies) {
    assertThat(anomalies.stream().limit(SHOWN_ANOMALIES))
        .as(
            "%s has %s",
            copy,
            anomalies.stream()
                .collect(Collectors.groupingBy(Anomaly::kind, TreeMap::new, Collectors.counting())))
        .isEmpty();
  }
}
