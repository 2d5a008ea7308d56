package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Table;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** One database for each tenant, merged into shared tables, with personal data kept out. */
class TenantsIT {
  @AutoClose private final Pipeline pipeline = new Pipeline("tenants");
  private final Table users = pipeline.table("users");
  private final Table orders = pipeline.table("orders");
  private final Table changes = pipeline.table("order_changes");

  @BeforeAll
  void start() {
    of("north", "users")
        .withImages()
        .insert(
            "{_id: 1, age: 30, email: 'ann@example.com', password_hash: 'x1', cards: [{number: '4111', brand: 'visa'}]}");
    of("south", "users")
        .withImages()
        .insert(
            "{_id: 1, age: 40.5, email: 'ann@example.com', city: 'Rome'}",
            "{_id: 2, email: 'bob@example.com'}");
    of("north", "orders").withImages().insert(order(1, "2024-01"), order(2, "2024-01"));
    of("south", "orders").withImages().insert(order(1, "2024-02"));
    String tenants = pipeline.name() + "_.*";
    pipeline.setEnvironment("HASH_KEY", "a key that stays secret");
    pipeline
        .file()
        .selectSiblingDatabases()
        .source("collection", "[users, orders, pulse]")
        .source("scan.startup.mode", "initial")
        .source("scan.full-changelog", true)
        .source("scan.incremental.snapshot.chunk.size.mb", 64)
        .kafka("partitions", 6)
        .kafka("properties", "{security.protocol: PLAINTEXT}")
        .pipeline("parallelism", 2)
        .transform(
            tenants + ".users",
            "exclude: [password_hash, cards.number]",
            "hash: [email]",
            "hash.key: ${HASH_KEY}")
        .route(tenants + ".users", users)
        .route(
            tenants + ".orders",
            orders,
            "order-by: [status, created_at]",
            "partition-by: toYYYYMM(created_at)",
            "columns: {total: {type: \"Decimal(18, 2)\"}}")
        .route(tenants + ".orders", changes, "mode: history");
    pipeline.run();
    pipeline.awaitCaptured();
  }

  private Source of(String tenant, String collection) {
    return pipeline.source(pipeline.name() + "_" + tenant, collection);
  }

  private static String order(int id, String month) {
    return "{_id: %d, status: 'new', total: NumberDecimal('19.99'), created_at: ISODate('%s-15T00:00:00Z')}"
        .formatted(id, month);
  }

  private static Table only(Table table, Source source) {
    return table.with("WHERE _source = '" + source.namespace() + "'");
  }

  @Test
  void tenantsShareATableThatHasTheJoinOfTheirTypes() {
    only(users, of("north", "users"))
        .awaitRows("_id, age, city, cards.brand", "1|30|NULL|['visa']");
    only(users, of("south", "users")).awaitRows("_id, age, city", "1|40.5|Rome", "2|NULL|NULL");

    assertThat(users.typeOf("age")).isEqualTo("Nullable(Float64)");
  }

  @Test
  void hashedFieldJoinsAcrossTenantsAndExcludedOnesAreGone() {
    users.awaitRows(
        "count(), uniqExact(email), countIf(email LIKE '%example%'), countIf(_extra != '')",
        "3|2|0|0");

    assertThat(users.columns()).doesNotContain("password_hash");
    assertThat(users.typeOf("cards")).contains("brand").doesNotContain("number");
  }

  @Test
  void routeSetsTheTablesKeysAndAColumnsType() {
    only(orders, of("south", "orders")).awaitRows("_id, total", "1|19.99");

    assertThat(orders.typeOf("total")).isEqualTo("Decimal(18, 2)");
    assertThat(orders.storage().property("sorting_key")).startsWith("status, created_at");
    assertThat(orders.storage().property("partition_key")).isEqualTo("toYYYYMM(created_at)");
  }

  @Test
  void orderThatChangesSortKeyAndPartitionIsOneRowAndEachChangeIsInTheHistory() {
    Source north = of("north", "orders");
    only(orders, north).awaitIds("1", "2");

    north.set(1, "{status: 'paid'}");
    north.set(1, "{status: 'shipped', created_at: ISODate('2024-03-15T00:00:00Z')}");
    north.delete(2);

    only(orders, north).awaitRows("_id, status, toYYYYMM(created_at)", "1|shipped|202403");
    only(orders, of("south", "orders")).awaitRows("_id, status", "1|new");
    only(changes, north).awaitRows("_id, _op", "1|r", "1|u", "1|u", "2|r", "2|d");
    assertThat(only(changes, north).with("AND _id = '1' ORDER BY _version").rows("status"))
        .containsExactly("new", "paid", "shipped");
  }

  @Test
  void tenantAddedLaterJoinsAndLeavesWithoutTouchingTheOthers() {
    Source west =
        of("west", "users")
            .withImages()
            .insert("{_id: 1, email: 'ann@example.com', password_hash: 'x2'}");
    users.whereId(1).awaitRows("count(), uniqExact(email), countIf(_extra != '')", "3|1|0");

    west.database().drop();

    users
        .whereId(1)
        .awaitRows("_source", of("north", "users").namespace(), of("south", "users").namespace());
    assertThat(users.columns()).doesNotContain("password_hash");
  }

  /** Judges whatever the tests have written. */
  @AfterAll
  void verifyHonoursMaskingAndRouteOptions() {
    users.awaitCount(3);
    orders.awaitCount(of("north", "orders").documents().size() + 1);
    Job verify = pipeline.start("verify", "--json").awaitExit(0);

    assertThat(verify.json().path("tables").findValuesAsText("table"))
        .contains(users.routedName(), orders.routedName());
  }
}
