package io.millrace.system.bench;

import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Set;

/** The works that need a loaded table. They follow Millrace's snapshot, while its jobs idle. */
final class Upkeep {
  static final Set<Work> WORKS = Set.of(Work.REPLAY, Work.AGGREGATE, Work.VERIFY, Work.RESYNC);

  private static final String ORDERS = Rig.DATABASE + "." + Dataset.COLLECTION;
  private static final String AGGREGATE =
      "SELECT status, count(), sum(total) FROM %s GROUP BY status ORDER BY status";
  private static final String INSERTED =
      "SELECT sum(value) FROM system.events WHERE event = 'InsertedRows'";
  private static final int QUERY_RUNS = 7;

  private final Rig rig;
  private final Path file;
  private final Program job;
  private final Digest expected;
  private final Results results;

  Upkeep(Rig rig, Path file, Program job, Digest expected, Results results) {
    this.rig = rig;
    this.file = file;
    this.job = job;
    this.expected = expected;
    this.results = results;
  }

  /** The resync is last, since it doubles the topic and the table. */
  void run(Plan plan) {
    runIf(plan, Work.AGGREGATE, this::aggregate);
    runIf(plan, Work.REPLAY, this::replay);
    runIf(plan, Work.VERIFY, this::verify);
    runIf(plan, Work.RESYNC, this::resync);
  }

  private void runIf(Plan plan, Work work, Runnable measure) {
    if (plan.has(work)) {
      rig.clickHouse().awaitMerges();
      System.err.println("Timing " + work);
      measure.run();
    }
  }

  private void replay() {
    String table = "replayed";
    String into = Rig.DATABASE + "." + table;
    Stopwatch watch = Stopwatch.readingKafka(rig);
    try (Program replay =
        rig.programs().millrace("snapshot", "replay", file, ORDERS, "--into", into)) {
      Timing timing =
          watch.untilArrived(replay, expected.orders(), () -> rig.clickHouse().visibleRows(table));
      rig.check(table, expected);
      results.add(Work.REPLAY, Contender.MILLRACE, timing);
    }
  }

  private void verify() {
    Stopwatch watch = Stopwatch.readingMongo(rig);
    try (Program verify = rig.programs().millrace("snapshot", "verify", file)) {
      results.add(
          Work.VERIFY, Contender.MILLRACE, watch.untilExit(verify, List.of(), expected.orders()));
    }
  }

  private void resync() {
    long inserted = rig.clickHouse().number(INSERTED);
    Stopwatch watch = Stopwatch.readingMongo(rig);
    try (Program resync = rig.programs().millrace("snapshot", "resync", file, ORDERS)) {
      Timing timing = watch.untilExit(resync, List.of(job), expected.orders());
      // The command ends once Kafka has the result. Checking then would check the old rows.
      Pause.until(
          "the resync's rows",
          250,
          () -> {
            job.requireRunning();
            return rig.clickHouse().number(INSERTED) - inserted >= expected.orders();
          });
      rig.check(Dataset.COLLECTION, expected);
      results.add(Work.RESYNC, Contender.MILLRACE, timing);
    }
  }

  private void aggregate() {
    ClickHouse clickHouse = rig.clickHouse();
    String merged = Rig.DATABASE + ".merged";
    clickHouse.execute(
        "CREATE TABLE %s ENGINE = MergeTree ORDER BY _id AS SELECT * FROM %s"
            .formatted(merged, ORDERS));
    clickHouse.execute("OPTIMIZE TABLE %s FINAL".formatted(merged));
    long parts =
        clickHouse.number(
            "SELECT count() FROM system.parts WHERE active AND database = '%s' AND table = '%s__rows'"
                .formatted(Rig.DATABASE, Dataset.COLLECTION));
    String throughView = AGGREGATE.formatted(ORDERS);
    String onMerged = AGGREGATE.formatted(merged);
    if (!clickHouse.execute(throughView).equals(clickHouse.execute(onMerged))) {
      throw new BenchException("The aggregate differs between the view and its merged copy.");
    }
    results.note(
        Work.AGGREGATE,
        Results.format(
            "%.0f ms through the view, %.0f ms on a merged table; parts under the view: %d",
            medianMillis(throughView), medianMillis(onMerged), parts));
    clickHouse.execute("DROP TABLE %s SYNC".formatted(merged));
  }

  private double medianMillis(String query) {
    double[] millis = new double[QUERY_RUNS];
    for (int run = 0; run < QUERY_RUNS; run++) {
      long start = System.nanoTime();
      rig.clickHouse().execute(query);
      millis[run] = Pause.secondsSince(start) * 1000;
    }
    Arrays.sort(millis);
    return millis[QUERY_RUNS / 2];
  }
}
