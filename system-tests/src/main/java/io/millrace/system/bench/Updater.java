package io.millrace.system.bench;

import static java.util.stream.Collectors.joining;

import com.mongodb.WriteConcern;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.model.Filters;
import com.mongodb.client.model.Updates;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.bson.RawBsonDocument;
import org.bson.json.JsonWriterSettings;

/**
 * Updates 500 orders a second in MongoDB. The peers' tables get the same rows once a second, as
 * from a pipeline that costs nothing.
 */
final class Updater implements AutoCloseable {
  private static final int BATCHES_PER_SECOND = 10;
  private static final int BATCH = 50;
  private static final JsonWriterSettings PLAIN =
      JsonWriterSettings.builder()
          .objectIdConverter((id, out) -> out.writeString(id.toHexString()))
          .decimal128Converter((number, out) -> out.writeNumber(number.toString()))
          .dateTimeConverter(
              (millis, out) -> out.writeString(BigDecimal.valueOf(millis, 3).toPlainString()))
          .build();

  /** The value that updated orders have, and no others. */
  final String channel = "phone-" + System.currentTimeMillis();

  private final Set<Long> updated = new HashSet<>();
  private final CompletableFuture<Void> done;
  private volatile boolean stopping;

  /** Starts on the orders with these numbers. */
  Updater(MongoCollection<RawBsonDocument> orders, ClickHouse clickHouse, long from, long until) {
    done =
        CompletableFuture.runAsync(
            () -> update(orders.withWriteConcern(WriteConcern.W1), clickHouse, from, until),
            task -> new Thread(task, "updater").start());
  }

  private void update(
      MongoCollection<RawBsonDocument> orders, ClickHouse clickHouse, long from, long until) {
    SplittableRandom random = new SplittableRandom(from);
    List<Long> unsent = new ArrayList<>();
    long start = System.nanoTime();
    for (long batch = 1; !stopping; batch++) {
      Pause.untilNanos(start + TimeUnit.SECONDS.toNanos(batch) / BATCHES_PER_SECOND);
      List<Long> numbers = random.longs(BATCH, from, until).boxed().toList();
      orders.updateMany(
          Filters.in("_id", numbers.stream().map(Orders::id).toList()),
          Updates.combine(Updates.set("channel", channel), Updates.inc("revision", 1)));
      updated.addAll(numbers);
      unsent.addAll(numbers);
      if (batch % BATCHES_PER_SECOND == 0) {
        String rows =
            "format(JSONEachRow, $$%s$$, $$%s$$)"
                .formatted(
                    Rival.ORDER,
                    unsent.stream()
                        .map(it -> Orders.order(it).toJson(PLAIN))
                        .collect(joining("\n")));
        clickHouse.execute(Rival.FINAL.insert(rows));
        clickHouse.execute(Rival.JSON.insert(rows));
        unsent.clear();
      }
    }
  }

  /** How many different orders it has updated. Ask once it is closed. */
  int updatedOrders() {
    return updated.size();
  }

  @Override
  public void close() {
    stopping = true;
    done.join();
  }
}
