package io.millrace.system.bench;

import java.nio.file.Path;
import java.util.List;
import java.util.Set;

/** The works that need a loaded table. They follow Millrace's snapshot, while its jobs idle. */
final class Upkeep {
  static final Set<Work> WORKS = Set.of(Work.REPLAY, Work.VERIFY, Work.RESYNC);

  private static final String ORDERS = Rig.DATABASE + "." + Dataset.COLLECTION;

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
    long inserted = rig.clickHouse().insertedRows();
    Stopwatch watch = Stopwatch.readingMongo(rig);
    try (Program resync = rig.programs().millrace("snapshot", "resync", file, ORDERS)) {
      Timing timing = watch.untilExit(resync, List.of(job), expected.orders());
      // The command ends once Kafka has the result. Checking then would check the old rows.
      Pause.until(
          "the resync's rows",
          250,
          () -> {
            job.requireRunning();
            return rig.clickHouse().insertedRows() - inserted >= expected.orders();
          });
      rig.check(Dataset.COLLECTION, expected);
      results.add(Work.RESYNC, Contender.MILLRACE, timing);
    }
  }
}
