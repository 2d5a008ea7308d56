package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.system.harness.Background;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Table;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What a reader sees while a table changes, and what makes its queries fast. */
class LiveQueriesIT {
  private static final int DOCUMENTS = 12_000;
  private static final int LARGE = 100_000;
  private static final String ONCE = "count(), uniqExact(_id), sum(n)";

  @AutoClose private final Pipeline pipeline = new Pipeline("live");
  private final Source orders = pipeline.source("orders").withImages();
  private final Source large = pipeline.source("large");
  private final Source gone = pipeline.source("gone");
  private final Table sorted = pipeline.table("sorted");
  private final Table parted = pipeline.table("parted");
  private final Table expiring = pipeline.table("expiring");
  private final List<Table> withVector = List.of(orders.table(), sorted, parted);
  private final Random random = new Random(1);
  private Job load;

  @BeforeAll
  void start() {
    orders.insert(
        0,
        DOCUMENTS,
        id -> "{_id: %d, n: 0, stage: 0, at: ISODate('2099-01-01T00:00:00Z')}".formatted(id));
    gone.fill(3, 0);
    large.insert(
        0,
        LARGE,
        id ->
            "{_id: %d, code: 'c%d', tags: ['t%d'], address: {city: 'town %3$d', street: 's%1$d'}, at: {$date: %d}}"
                .formatted(id, id, id % 3, id * 60_000L));
    pipeline
        .file()
        .sink("deletion-vectors", "always")
        .route(orders)
        .route(orders.namespace(), sorted, "order-by: [stage]")
        .route(orders.namespace(), parted, "partition-by: stage")
        .route(orders.namespace(), expiring, "order-by: [stage]", "ttl: at + INTERVAL 1 DAY");
    pipeline.capture();
    load = pipeline.load();
    orders.awaitLoaded();
  }

  @Test
  void readerSeesEachDocumentOnceAndNeverAnEarlierStateThroughAKillAndAReload() {
    withVector.forEach(this::awaitVector);
    assertThat(expiring.property("as_select")).contains(" FINAL ");
    Map<Table, Long> sums = new HashMap<>();
    List<Table> tables = List.of(orders.table(), sorted, expiring, parted);

    try (Background writer = new Background(step -> moveSome());
        Background reader =
            new Background(
                step -> {
                  Table table = tables.get(step % tables.size());
                  boolean byVector = usesVector(table);
                  String[] seen = table.rows(ONCE).get(0).split("\\|", -1);
                  long sum = Long.parseLong(seen[2]);
                  assertThat(seen[1]).as(table.sql()).isEqualTo("12000");
                  // Under FINAL, a document that moves to another partition shows twice for a
                  // moment.
                  if (table.equals(parted) && (!byVector || !usesVector(table))) {
                    return;
                  }
                  assertThat(seen).as(table.sql()).startsWith("12000", "12000");
                  assertThat(sum)
                      .as(table.sql())
                      .isGreaterThanOrEqualTo(sums.getOrDefault(table, 0L));
                  sums.put(table, sum);
                })) {
      withVector.forEach(table -> awaitState(table, "_millrace_state = 0 AND n > 0"));
      load.kill();
      // With no state it reads the topic from the start, so every row is older than the table's.
      pipeline.file().pipeline("state-dir", "other-state");
      load = pipeline.load();
      int before = writer.steps();
      orders.table().awaitRows("sum(n) > " + (before + 50) * 20, "1");
      assertThat(reader.steps()).isGreaterThan(100);
    }

    tables.forEach(table -> table.awaitEqualTo(orders));
  }

  @Test
  void vectorRefusesAQueryWhoseReadsWouldNotShareASnapshot() {
    awaitVector(gone.table());
    Table refreshed = pipeline.table("refreshed");

    assertThatThrownBy(
            gone.table().with("SETTINGS enable_shared_storage_snapshot_in_query = 0")::count)
        .hasMessageContaining("Read its __rows table with FINAL");
    pipeline
        .clickHouse()
        .execute(
            "CREATE MATERIALIZED VIEW %s REFRESH EVERY 1 HOUR ENGINE = Memory AS SELECT count() FROM %s"
                .formatted(refreshed.sql(), gone.table().sql()));
    pipeline
        .table("system", "view_refreshes")
        .with("WHERE database = '" + pipeline.name() + "'")
        .awaitRows("exception LIKE '%deletion vector%'", "1");
    refreshed.drop();
  }

  @Test
  void vectorThatDoesNotMatchItsRowsIsMadeAgain() {
    gone.awaitLoaded();
    awaitVector(gone.table());
    gone.delete(0);
    gone.table().awaitIds("1", "2");
    load.stop();

    gone.table().storage().alter("UPDATE _millrace_state = 1 WHERE _id = '1'");
    assertThat(gone.table().rows("_id")).containsExactly("2");
    load = pipeline.load();

    gone.table().awaitIds("1", "2");
    awaitVector(gone.table());
    gone.table().awaitIds("1", "2");
  }

  @Test
  void largeTableGetsDictionariesAndIsReadOnlyWhereAQueryLooks() {
    pipeline.await(
        "dictionaries",
        () ->
            assertThat(
                    Stream.of("code", "tags", "address.city", "address.street")
                        .map(large.table()::typeOf))
                .containsExactly(
                    "Nullable(String)",
                    "Array(LowCardinality(String))",
                    "LowCardinality(Nullable(String))",
                    "Nullable(String)"));
    large.set(7, "{tags: ['t9', null], 'address.zip': 9000, at: {$date: 86400000000}}");
    large.awaitLoaded();

    assertThat(large.table().typeOf("tags")).isEqualTo("Array(LowCardinality(Nullable(String)))");
    assertThat(
            large
                .table()
                .with("WHERE at < toDateTime64(600, 3)")
                .rows("arraySort(groupArray(_id))"))
        .containsExactly("[0,1,2,3,4,5,6,8,9]");
    assertThat(plan("SELECT count() FROM %s WHERE at < toDateTime64(600, 3)"))
        .contains("millrace_range_");
    assertThat(plan("SELECT uniq(address.city) FROM %s"))
        .contains("address.city")
        .doesNotContain("street");
    assertThat(
            pipeline
                .clickHouse()
                .text("SELECT * FROM " + large.table().sql() + " LIMIT 0 FORMAT TSVWithNames"))
        .contains("\taddress\t")
        .doesNotContain("address.");
  }

  private String plan(String query) {
    return pipeline
        .clickHouse()
        .text("EXPLAIN indexes = 1, header = 1 " + query.formatted(large.table().sql()));
  }

  private void moveSome() {
    int first = random.nextInt(DOCUMENTS - 20);
    orders.update(
        "{_id: {$gte: %d, $lt: %d}}".formatted(first, first + 20),
        "{$inc: {n: 1}, $set: {stage: %d}}".formatted(random.nextInt(3)));
  }

  private void awaitVector(Table table) {
    pipeline.await(
        "the deletion vector of " + table.sql(), () -> assertThat(usesVector(table)).isTrue());
  }

  private static boolean usesVector(Table table) {
    return table.property("as_select").contains("_millrace_state");
  }

  private static void awaitState(Table table, String condition) {
    table.storage().awaitRows("countIf(%s) > 0".formatted(condition), "1");
  }
}
