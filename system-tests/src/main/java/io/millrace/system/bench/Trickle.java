package io.millrace.system.bench;

import com.mongodb.WriteConcern;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;

/** Many collections that take an insert each in turn, and each job in its own 1 GiB heap. */
final class Trickle {
  private static final String PREFIX = "trickle_";
  private static final int FIRST_ORDERS = 10;
  private static final int PROBES = 10;
  private static final long POLL_MILLIS = 2_000;
  private static final long END_POLL_MILLIS = 250;
  private static final String TABLES =
      "FROM system.tables WHERE database = '%s' AND endsWith(name, '__rows')"
          .formatted(Rig.DATABASE);

  private static final String PROBED =
      "SELECT count() FROM merge('%s', '^%s[0-9]$')".formatted(Rig.DATABASE, PREFIX);

  /** Inserts that ClickHouse refused or slowed for too many parts. */
  private static final String PUSHED_BACK =
      "SELECT sum(value) FROM system.events WHERE event IN ('RejectedInserts', 'DelayedInserts')";

  private final Rig rig;
  private final List<String> names;
  private final long inserts;
  private final int rate;
  private final Results results;

  Trickle(Rig rig, int collections, int rate, Duration writing, Results results) {
    this.rig = rig;
    this.names = IntStream.range(0, collections).mapToObj(i -> PREFIX + i).toList();
    this.inserts = writing.toSeconds() * rate;
    this.rate = rate;
    this.results = results;
  }

  void run() {
    rig.clear();
    System.err.printf("Timing collections: %d%n", names.size());
    dropCollections();
    names.forEach(name -> rig.mongo().recreate(name).insertMany(Orders.range(0, FIRST_ORDERS)));
    Path file = rig.pipeline(PREFIX + "[0-9]+", List.of());
    try (Program load = rig.programs().millrace("collections", "load", file);
        Program capture = rig.programs().millrace("collections", "capture", file)) {
      measure(List.of(capture, load));
    }
    long start = System.nanoTime();
    long before = rig.clickHouse().number(PROBED);
    double took;
    try (Program load = rig.programs().millrace("restart", "load", file);
        Program capture = rig.programs().millrace("restart", "capture", file)) {
      names.stream()
          .limit(PROBES)
          .forEach(
              name -> rig.mongo().collection(name).insertOne(Orders.order(FIRST_ORDERS + inserts)));
      Pause.until(
          "the restart",
          END_POLL_MILLIS,
          () -> {
            List.of(capture, load).forEach(Program::requireRunning);
            return rig.clickHouse().number(PROBED) >= before + Math.min(PROBES, names.size());
          });
      took = Pause.secondsSince(start);
    }
    results.note(
        Work.COLLECTIONS,
        Results.format("after a restart of both jobs, new rows arrive %.0f s after launch", took));
    dropCollections();
  }

  private void measure(List<Program> jobs) {
    long pushedBack = rig.clickHouse().number(PUSHED_BACK);
    long firstRows = (long) names.size() * FIRST_ORDERS;
    double startUp = secondsUntil(firstRows, jobs, POLL_MILLIS);
    Usage usage = new Usage(jobs, rig.stack().pids());
    AtomicLong written = new AtomicLong(firstRows);
    CompletableFuture<Double> writer = CompletableFuture.supplyAsync(() -> write(written));
    long mostBehind = 0;
    long mostParts = 0;
    while (!writer.isDone()) {
      jobs.forEach(Program::requireRunning);
      mostBehind = Math.max(mostBehind, written.get() - rows());
      mostParts =
          Math.max(
              mostParts, rig.clickHouse().number("SELECT ifNull(max(active_parts), 0) " + TABLES));
      writer.copy().completeOnTimeout(0.0, POLL_MILLIS, TimeUnit.MILLISECONDS).join();
    }
    double reached = writer.join();
    double catchUp = secondsUntil(written.get(), jobs, END_POLL_MILLIS);
    String used = usage.summary();
    names.forEach(name -> rig.check(name, Digest.of(rig.mongo().collection(name).find())));
    results.note(
        Work.COLLECTIONS,
        Results.format(
            "%d tables loaded %.0f s after launch; at %.0f inserts/s, at most %.1f s behind, and"
                + " level %.1f s after the last\n    at most %d parts in a table;"
                + " %d inserts refused or slowed for too many\n    %s",
            names.size(),
            startUp,
            reached,
            mostBehind / reached,
            catchUp,
            mostParts,
            rig.clickHouse().number(PUSHED_BACK) - pushedBack,
            used));
  }

  /** Returns the rate it reached. */
  private double write(AtomicLong written) {
    long start = System.nanoTime();
    for (long insert = 0; insert < inserts; insert++) {
      Pause.untilNanos(start + TimeUnit.SECONDS.toNanos(insert + 1) / rate);
      rig.mongo()
          .collection(names.get((int) (insert % names.size())))
          .withWriteConcern(WriteConcern.W1)
          .insertOne(Orders.order(FIRST_ORDERS + insert));
      written.incrementAndGet();
    }
    return inserts / Pause.secondsSince(start);
  }

  private double secondsUntil(long rows, List<Program> jobs, long pollMillis) {
    long start = System.nanoTime();
    // Patience counts from the last progress, since thousands of tables take long to make.
    for (long seen = rows(), since = start; seen < rows; ) {
      Pause.requirePatience(rows + " rows", since);
      jobs.forEach(Program::requireRunning);
      Pause.millis(pollMillis);
      long now = rows();
      since = now == seen ? since : System.nanoTime();
      seen = now;
    }
    return Pause.secondsSince(start);
  }

  private long rows() {
    return rig.clickHouse().number("SELECT ifNull(sum(total_rows), 0) " + TABLES);
  }

  private void dropCollections() {
    for (String name : rig.mongo().database(Rig.DATABASE).listCollectionNames()) {
      if (name.startsWith(PREFIX)) {
        rig.mongo().collection(name).drop();
      }
    }
  }
}
