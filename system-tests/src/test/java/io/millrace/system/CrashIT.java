package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Proxy;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Table;
import io.millrace.system.harness.Trap;
import java.util.List;
import java.util.stream.IntStream;
import org.bson.BsonDocument;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** {@code kill -9} of each job at its worst moments, which proxies hold still. */
class CrashIT {
  private static final int DOCUMENTS = Project.size(10_000, 20_000);
  private static final int TRANSACTION_WRITES = 20_000;

  @AutoClose private final Pipeline pipeline = new Pipeline("crash");
  @AutoClose private final Proxy mongo = pipeline.proxyMongo();
  @AutoClose private final Proxy registry = pipeline.proxyRegistry();
  @AutoClose private final Proxy clickHouse = pipeline.proxyClickHouse();
  private final Source stock = pipeline.source("stock");
  private final Source ledger = pipeline.source("ledger");
  private final Source offers = pipeline.source("offers");
  private final Table ledgerHistory = pipeline.table("ledger_history");
  private Job capture;
  private Job load;

  /** Only the first start has a snapshot, so the kill in mid-chunk is part of the set-up. */
  @BeforeAll
  void startAndKillInMidChunk() {
    stock.withImages().fill(DOCUMENTS, 300);
    ledger.withImages().insert("{_id: -1, cents: 0}");
    offers.withImages().insert("{_id: 1, price: 10}");
    pipeline
        .file()
        .source("collection", "pulse,stock,ledger,offers,catalog")
        .source("scan.full-changelog", true)
        .source("scan.incremental.snapshot.chunk.size.mb", 2)
        .source("batch.size", 500)
        .source("poll.max.batch.size", 500)
        .source("resync.rate", 2000)
        .route(ledger)
        .route(ledger.namespace(), ledgerHistory, "mode: history");

    mongo.holdLargeRepliesAfter(1 << 20);
    capture = pipeline.capture();
    load = pipeline.load();
    pipeline.awaitTrue("the scan to be held", mongo::isHolding);
    pipeline.await("the first rows", () -> assertThat(stock.table().count()).isPositive());
    killBothAndRestart(
        () -> {
          assertThat(stock.topic().events().size()).isLessThan(DOCUMENTS);
          stock.delete(Integer.parseInt(stock.table().rows("min(_id)").get(0)));
        });
    // The scan would otherwise spring the traps that a test sets.
    pipeline.awaitCaptured();
    stock.table().awaitCount(DOCUMENTS - 1);
  }

  private void killBothAndRestart(Runnable meanwhile) {
    capture.kill();
    load.kill();
    meanwhile.run();
    mongo.heal();
    clickHouse.heal();
    capture = pipeline.capture();
    load = pipeline.load();
  }

  @Test
  void killInMidChunkLosesNothingAndARowDeletedMeanwhileGoes() {
    stock.awaitLoaded();
    stock.topic().awaitKeysOf(stock);
    assertThat(stock.table().count()).isEqualTo(DOCUMENTS - 1);
  }

  @Test
  void killInsideALargeTransactionDeliversEachWriteOnce() {
    pipeline.awaitCaptured();
    ledgerHistory.awaitIds("-1");
    pipeline.source(Pipeline.PULSE).awaitLoaded();
    List<BsonDocument> entries =
        IntStream.range(0, TRANSACTION_WRITES)
            .mapToObj(id -> BsonDocument.parse("{_id: " + id + ", cents: 1}"))
            .toList();
    mongo.holdLargeRepliesAfter(2 << 20);
    Trap unacknowledged = clickHouse.holdReplyTo("INSERT");

    ledger.inTransaction(session -> ledger.driver().insertMany(session, entries));
    pipeline.awaitTrue("the stream to be held", mongo::isHolding);
    pipeline.awaitTrue("an insert in flight", unacknowledged::hasFired);
    killBothAndRestart(
        () -> assertThat(ledger.topic().events().size()).isBetween(2, TRANSACTION_WRITES));

    ledger.awaitLoaded();
    ledgerHistory.awaitRows("count(), sum(cents)", "20001|20000");
    assertThat(ledger.topic().events().size()).isEqualTo(TRANSACTION_WRITES + 1);
  }

  @Test
  void killInTheMiddleOfASchemaChangeLeavesItToBeFinished() {
    offers.awaitLoaded();
    Trap registering = registry.holdReplyTo("coupon");
    Trap altering = clickHouse.holdReplyTo("ALTER");

    offers.insert("{_id: 2, price: 10.5, coupon: {code: 'spring'}}");
    pipeline.awaitTrue("capture to register the schema", registering::hasFired);
    capture.kill();
    registry.heal();
    capture = pipeline.capture();
    pipeline.awaitTrue("load to alter the table", altering::hasFired);
    load.kill();
    clickHouse.heal();
    load = pipeline.load();

    offers.table().awaitRows("_id, price, coupon.code, _extra", "1|10|NULL|", "2|10.5|spring|");
  }

  @Test
  @Tag("soak")
  void killInAResyncLeavesItToBeFinished() {
    Source catalog = pipeline.source("catalog").withImages().fill(DOCUMENTS, 0);
    catalog.table().awaitCount(DOCUMENTS);
    Source staged = pipeline.source("staged").withImages();
    staged.insert(DOCUMENTS / 2, DOCUMENTS * 3 / 2, id -> "{_id: " + id + ", n: 1}");

    staged.renameTo(catalog);
    pipeline.awaitClosely(
        "the resync's first rows",
        () -> assertThat(catalog.table().with("WHERE n = 1").count()).isPositive());
    capture.kill();
    load.kill();
    assertThat(
            catalog.topic().events().stream()
                .filter(event -> event.text("after.n").equals("1"))
                .count())
        .isLessThan(DOCUMENTS);
    catalog.delete(Integer.parseInt(catalog.table().with("WHERE n = 1").rows("min(_id)").get(0)));
    capture = pipeline.start(pipeline.file().copy().source("resync.rate", 0), "capture");
    load = pipeline.load();

    catalog.awaitLoaded();
    catalog.topic().awaitKeysOf(catalog);
  }
}
