package io.millrace.system.bench;

import com.mongodb.WriteConcern;
import com.mongodb.client.MongoCollection;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.LongStream;
import org.bson.RawBsonDocument;

/**
 * Commit to visible, for each of 5,000 inserts a second. A change's clock starts just before its
 * write is sent and stops once a query has returned it, so both ends err towards longer.
 */
final class Latency {
  private static final String COLLECTION = "live";
  private static final int CHANGES_PER_SECOND = 5_000;
  private static final int BATCH = 100;
  private static final int BATCHES_PER_SECOND = CHANGES_PER_SECOND / BATCH;
  private static final long POLL_MILLIS = 25;

  private final Rig rig;
  private final Results results;
  private final int warmUpBatches;
  private final int batches;

  Latency(Rig rig, Duration writing, Results results) {
    this.rig = rig;
    this.results = results;
    int measured = Math.toIntExact(writing.toSeconds()) * BATCHES_PER_SECOND;
    this.warmUpBatches = measured / 3;
    this.batches = warmUpBatches + measured;
  }

  void run() {
    results.latency(measure());
    rig.mongo().collection(COLLECTION).drop();
  }

  private Delays measure() {
    rig.clear();
    System.err.println("Timing latency");
    MongoCollection<RawBsonDocument> live = rig.mongo().recreate(COLLECTION);
    // Batch 0 arrives by the snapshot, and shows that the pipeline is up.
    live.insertMany(Orders.range(0, BATCH));
    Path file = rig.pipeline(COLLECTION, List.of());
    try (Program job = rig.programs().millrace("latency", "run", file)) {
      Pause.until(
          "the first rows",
          250,
          () -> {
            job.requireRunning();
            return rig.clickHouse().visibleRows(COLLECTION) >= BATCH;
          });
      Usage usage = new Usage(List.of(job), rig.stack().pids());
      AtomicLongArray sentNanos = new AtomicLongArray(batches + 1);
      CompletableFuture<Double> writer =
          CompletableFuture.supplyAsync(() -> write(live, sentNanos));
      Delays delays = watch(job, writer, sentNanos);
      String used = usage.summary();
      rig.check(COLLECTION, Digest.of(live.find()));
      results.note(
          Work.LATENCY,
          Results.format(
              "p50 %,d ms, p99 %,d ms, max %,d ms, at %,.0f changes/s\n    %s",
              delays.percentileMillis(50),
              delays.percentileMillis(99),
              delays.percentileMillis(100),
              writer.join(),
              used));
      return delays;
    }
  }

  /**
   * Keeps to a fixed schedule, and returns the rate it reached. After a slow write it sends all
   * that is due at once, so that a busy machine does not lighten its own load.
   */
  private double write(MongoCollection<RawBsonDocument> live, AtomicLongArray sentNanos) {
    long step = TimeUnit.SECONDS.toNanos(1) / BATCHES_PER_SECOND;
    long start = System.nanoTime();
    int next = 1;
    while (next <= batches) {
      Pause.untilNanos(start + next * step);
      long due = Math.min(batches, (System.nanoTime() - start) / step);
      List<RawBsonDocument> orders = Orders.range((long) next * BATCH, (due + 1) * BATCH);
      for (long now = System.nanoTime(); next <= due; next++) {
        sentNanos.set(next, now);
      }
      // Waiting for the journal would tie the rate to the disk. Capture still has to wait for it.
      live.withWriteConcern(WriteConcern.W1).insertMany(orders);
    }
    return (double) batches * BATCH / Pause.secondsSince(start);
  }

  /**
   * Asks which rows have come only when the count has changed, and only from the oldest awaited.
   */
  private Delays watch(Program job, CompletableFuture<?> writer, AtomicLongArray sentNanos) {
    LongStream.Builder delays = LongStream.builder();
    long[] seen = new long[batches + 1];
    long rows = BATCH;
    int oldest = 1;
    while (oldest <= batches) {
      rows = awaitNewCount(job, rows, writer);
      List<long[]> arrived =
          rig.clickHouse()
              .numbers(
                  "SELECT intDiv(number, %d) AS batch, uniqExact(number) FROM %s.%s__rows WHERE _id >= '%s' GROUP BY batch"
                      .formatted(
                          BATCH, Rig.DATABASE, COLLECTION, Orders.id((long) oldest * BATCH)));
      long now = System.nanoTime();
      for (long[] batchAndCount : arrived) {
        int batch = (int) batchAndCount[0];
        for (; seen[batch] < batchAndCount[1]; seen[batch]++) {
          if (batch > warmUpBatches) {
            delays.add(now - sentNanos.get(batch));
          }
        }
      }
      while (oldest <= batches && seen[oldest] == BATCH) {
        oldest++;
      }
    }
    return Delays.of(delays.build());
  }

  private long awaitNewCount(Program job, long rows, CompletableFuture<?> writer) {
    long start = System.nanoTime();
    while (true) {
      long now =
          rig.clickHouse()
              .number("SELECT count() FROM %s.%s__rows".formatted(Rig.DATABASE, COLLECTION));
      if (now != rows) {
        return now;
      }
      job.requireRunning();
      if (writer.isCompletedExceptionally()) {
        writer.join();
      }
      Pause.requirePatience("more rows from " + job.name(), start);
      Pause.millis(POLL_MILLIS);
    }
  }
}
