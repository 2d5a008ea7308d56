package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.compose.Loopback;
import io.millrace.system.harness.Http;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Proxy;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Table;
import io.millrace.system.harness.Trap;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * A table or a collection that cannot go on falls behind alone, and catches up once it is mended.
 */
class IsolationIT {
  private static final String CONTENT = "_id, n";

  @AutoClose private final Pipeline pipeline = new Pipeline("isolation");
  @AutoClose private final Proxy registry = pipeline.proxyRegistry();
  private final Source orders = pipeline.source("orders").withImages().insert("{_id: 0, n: 1}");
  private final Source ratios = pipeline.source("ratios").insert("{_id: 0, n: 1}");
  private final Source misrouted = pipeline.source("misrouted").insert("{_id: 0, n: 1}");
  private final Table fragile = pipeline.table("fragile");
  private final Table log = pipeline.table("log");
  private int lastId;
  private Job job;

  @BeforeAll
  void start() {
    log.create(
        "(_id Int32, n Int32) ENGINE = MergeTree ORDER BY _id SETTINGS non_replicated_deduplication_window = 100");
    pipeline
        .file()
        .pipeline("metrics.port", Loopback.freePort())
        .kafka("partitions", 2)
        .route(orders)
        .route(orders.namespace(), fragile, "order-by: [n]")
        .route(orders.namespace(), log, "deletes: ignore")
        .route(ratios)
        .route(ratios.namespace(), pipeline.table("by_ratio"), "order-by: ['intDiv(100, n)']")
        .route(misrouted)
        .route(misrouted.namespace(), pipeline.table("by_max"), "order-by: ['max(n)']")
        .route(misrouted.namespace(), pipeline.table("bad_ttl"), "ttl: \"n TO VOLUME 'none'\"");
    job = pipeline.run();
    pipeline.awaitCaptured();
    fragile.awaitEqualTo(orders);
  }

  /** Waits until the collection's own table has them, so that each call is a batch of its own. */
  private void order(int count) {
    orders.insert(lastId + 1, lastId + 1 + count, id -> "{_id: " + id + ", n: 0}").awaitLoaded();
    lastId += count;
  }

  private void awaitError(Source source, String... words) {
    pipeline.awaitStatus(
        "the cause",
        status -> {
          assertThat(status.errors(source)).anySatisfy(error -> assertThat(error).contains(words));
          assertThat(status.healthy()).isFalse();
        });
  }

  private void awaitHeldMetric(String label, String name, int value) {
    pipeline.await(
        "the metric",
        () ->
            assertThat(
                    Http.text(
                            "http://127.0.0.1:" + pipeline.file().value("pipeline", "metrics.port"))
                        .lines())
                .anyMatch(
                    line ->
                        line.contains("millrace_" + label + "_isHeld{")
                            && line.contains(label + "=\"" + name + "\"")
                            && line.endsWith(" " + value + ".0")));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "ADD CONSTRAINT positive CHECK ifNull(n, 1) > 0 | DROP CONSTRAINT positive | VIOLATED_CONSTRAINT",
        "MODIFY SETTING table_readonly = 1 | RESET SETTING table_readonly | READ_ONLY"
      })
  void tableThatRefusesFallsBehindAlone(String harm, String mend, String error) {
    fragile.awaitEqualTo(orders);
    long before = fragile.count();
    fragile.storage().alter(harm);
    order(3);
    awaitError(orders, fragile.routedName(), error, "catches up once that is mended");
    awaitHeldMetric("table", fragile.routedName(), 1);
    order(3);
    orders.set(0, "{n: " + (lastId + 1) + "}");
    orders.awaitLoaded();
    pipeline.awaitCaptured();
    pipeline.source(Pipeline.PULSE).awaitLoaded();
    assertThat(fragile.count()).isEqualTo(before);

    fragile.storage().alter(mend);
    fragile.awaitEqualTo(orders);
    awaitHeldMetric("table", fragile.routedName(), 0);
    order(1);
    fragile.awaitEqualTo(orders);
  }

  @Test
  void tableThatDoesNotReplaceRowsGetsEachOnceThoughItsViewThrows() {
    int from = lastId;
    String view = pipeline.table("thrower").sql();
    pipeline
        .clickHouse()
        .execute(
            "CREATE MATERIALIZED VIEW %s ENGINE = Null AS SELECT throwIf(n = 0) AS x FROM %s"
                .formatted(view, log.sql()));
    order(4);
    awaitError(orders, log.routedName(), "materialized views");
    order(4);
    order(4);
    pipeline.clickHouse().execute("DROP VIEW " + view);
    order(4);

    log.with("WHERE _id > " + from).awaitRows("count(), uniqExact(_id)", "16|16");
  }

  @Test
  void heldTableKeepsItsPlaceThroughARestartFarBehindTheOthers() {
    fragile.storage().alter("ADD CONSTRAINT never CHECK _deleted = 2");
    order(25_000);
    job.kill();
    job = pipeline.run();
    order(5);
    awaitHeldMetric("table", fragile.routedName(), 1);
    orders.delete("{_id: {$gt: 100}}");
    orders.awaitLoaded();

    fragile.storage().alter("DROP CONSTRAINT never");
    fragile.awaitEqualTo(orders);
  }

  @Test
  void keyThatFailsOnAValueHoldsOnlyItsTable() {
    pipeline.table("by_ratio").awaitRows(CONTENT, "0|1");
    ratios.insert("{_id: 1, n: 0}").awaitLoaded();
    awaitError(ratios, "by_ratio", "ILLEGAL_DIVISION", "fails on a value");
    ratios.insert("{_id: 2, n: 5}").awaitLoaded();
  }

  @Test
  void tableThatCannotBeMadeHoldsNoOtherOfItsCollection() {
    misrouted.insert("{_id: 1, n: 2}").awaitLoaded();
    awaitError(misrouted, "by_max", "Correct the route");
    awaitError(misrouted, "bad_ttl", "Correct the route");
    awaitHeldMetric("table", pipeline.table("by_max").routedName(), 1);
  }

  @Test
  void runningCaptureOutlivesARegistryThatRefusesItsLogin() {
    Trap refusals = registry.answer("/apis/", 4, 401, "");
    pipeline.source("fresh").insert("{_id: 1, n: 1}").awaitLoaded();
    assertThat(refusals.hasFired()).isTrue();
    assertThat(job.isAlive()).isTrue();
  }

  @Test
  void collectionWhoseSubjectIsAnothersWaitsAloneAndThenGetsAResync() {
    Source taken = pipeline.source("taken");
    String subject = taken.topic().name() + "-value";
    pipeline
        .registry()
        .register(subject, "{\"type\": \"record\", \"name\": \"Other\", \"fields\": []}");
    taken.insert("{_id: 1, n: 1}");
    awaitError(taken, subject, "was not made by Millrace");
    awaitHeldMetric("collection", taken.namespace(), 1);
    taken.insert("{_id: 2, n: 2}");
    order(1);

    pipeline.registry().delete(subject);
    taken.awaitLoaded();
    awaitHeldMetric("collection", taken.namespace(), 0);
  }
}
