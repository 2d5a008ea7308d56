package io.millrace.system.soak;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;

import com.mongodb.WriteConcern;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Table;
import io.millrace.system.harness.Waiter;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bson.BsonDocument;

/**
 * The faults of single tables. Each statement is repeated until ClickHouse, which may be down, has
 * run it.
 */
final class TableFaults {
  private static final String FREE_SPACE = "min_free_disk_ratio_to_perform_insert";

  private final Pipeline pipeline;
  private final Shop shop;
  private final AtomicInteger retypes = new AtomicInteger();

  TableFaults(Rig rig) {
    pipeline = rig.pipeline;
    shop = rig.shop;
  }

  /** With a materialized view that throws, by when the table may have stored the rows. */
  void refuse(Table table, Runnable meanwhile) {
    String view = pipeline.table("thrower").sql();
    refused(
        "FUNCTION_THROW_IF_VALUE_IS_NON_ZERO",
        () ->
            execute(
                "CREATE MATERIALIZED VIEW IF NOT EXISTS %s ENGINE = Null AS SELECT throwIf(_version > 0) AS n FROM %s"
                    .formatted(view, table.storage().sql())),
        meanwhile,
        () -> execute("DROP VIEW IF EXISTS " + view));
  }

  /** The tables demand that the whole disk be free, and so answer as a full one does. */
  void fillDisk(Runnable meanwhile) {
    List<Table> tables =
        Stream.concat(shop.all().stream().map(Source::table), Stream.of(shop.history()))
            .map(Table::storage)
            .toList();
    refused(
        "NOT_ENOUGH_SPACE",
        () ->
            tables.forEach(
                table ->
                    execute(
                        "ALTER TABLE %s MODIFY SETTING %s = 1".formatted(table.sql(), FREE_SPACE))),
        meanwhile,
        () ->
            tables.forEach(
                table ->
                    execute("ALTER TABLE %s RESET SETTING %s".formatted(table.sql(), FREE_SPACE))));
  }

  /** Gives a new field numbers, and then text. Its migrations run under the faults that follow. */
  void retype() {
    String field = "code" + retypes.incrementAndGet();
    setEverywhere(field + ": 7");
    awaitType(field, "Int32");
    setEverywhere(field + ": 'seven'");
  }

  /** Waits for every migration, and returns how many fields have had one. */
  int awaitRetyped() {
    IntStream.rangeClosed(1, retypes.get()).forEach(n -> awaitType("code" + n, "String"));
    return retypes.get();
  }

  private void awaitType(String field, String type) {
    for (Table table : List.of(shop.prices().table(), shop.keptPrices())) {
      pipeline.await(
          field + " of " + table.sql() + " to be " + type,
          Waiter.PATIENCE.multipliedBy(2),
          () -> assertThat(table.typeOf(field)).contains(type));
    }
  }

  private void setEverywhere(String assignment) {
    pipeline.await(
        "MongoDB to take a write",
        () ->
            assertThatNoException()
                .isThrownBy(
                    () ->
                        shop.prices()
                            .driver()
                            .withWriteConcern(WriteConcern.MAJORITY)
                            .updateMany(
                                new BsonDocument(),
                                BsonDocument.parse("{$set: {" + assignment + "}}"))));
  }

  private void refused(String error, Runnable begin, Runnable meanwhile, Runnable end) {
    String sql =
        "SELECT 1 FROM system.errors WHERE name = '%s' AND last_error_time >= toDateTime(%d)"
            .formatted(error, Instant.now().getEpochSecond());
    Injector.during(
        () -> {
          begin.run();
          pipeline.await(
              "an insert to be refused",
              () -> assertThat(pipeline.clickHouse().rows(sql)).isNotEmpty());
        },
        meanwhile,
        end);
  }

  private void execute(String sql) {
    pipeline.await("ClickHouse", () -> pipeline.clickHouse().execute(sql));
  }
}
