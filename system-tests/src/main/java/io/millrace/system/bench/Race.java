package io.millrace.system.bench;

import com.mongodb.ConnectionString;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/**
 * The snapshot and the two backlogs: each contender in turn, on the same data, into a new table.
 */
final class Race {
  private static final String ORDERS = Rig.DATABASE + "." + Dataset.COLLECTION;

  private final Rig rig;
  private final Plan plan;
  private final Results results;

  Race(Rig rig, Plan plan, Results results) {
    this.rig = rig;
    this.plan = plan;
    this.results = results;
  }

  /** In the order that writes the data only once. */
  void run() {
    Dataset dataset = new Dataset(rig.mongo(), plan.documents());
    race(Work.INSERTS, dataset::inserts);
    race(Work.SNAPSHOT, dataset::snapshot);
    race(Work.UPDATES, dataset::updates);
  }

  private void race(Work work, Supplier<Dataset.Input> prepare) {
    List<Contender> entrants =
        Arrays.stream(Contender.values()).filter(contender -> enters(contender, work)).toList();
    if (entrants.isEmpty()) {
      return;
    }
    Dataset.Input input = prepare.get();
    for (Contender contender : entrants) {
      rig.clear();
      System.err.printf("Timing %s: %s%n", work, contender);
      switch (contender) {
        case MILLRACE -> millrace(work, input);
        case BASELINE -> baseline(work, input);
        case DEBEZIUM, DRIVER -> discarding(work, contender, input);
      }
    }
  }

  private boolean enters(Contender contender, Work work) {
    boolean snapshot = work == Work.SNAPSHOT;
    return plan.has(contender)
        && switch (contender) {
          case MILLRACE ->
              plan.has(work) || (snapshot && Upkeep.WORKS.stream().anyMatch(plan::has));
          case BASELINE -> plan.has(work) || (snapshot && plan.has(Work.REPLAY));
          case DEBEZIUM -> plan.has(work) && snapshot;
          case DRIVER -> plan.has(work);
        };
  }

  private void millrace(Work work, Dataset.Input input) {
    List<String> start = new ArrayList<>();
    input
        .fromMillis()
        .ifPresent(
            millis -> {
              start.add("source.scan.startup.mode: timestamp");
              start.add("source.scan.startup.timestamp-millis: " + millis);
            });
    Path file = rig.pipeline(Dataset.COLLECTION, start);
    Stopwatch watch = Stopwatch.readingMongo(rig);
    try (Program job = rig.programs().millrace(work.toString(), "run", file)) {
      Timing timing = watch.untilArrived(List.of(job), input.expected().orders(), this::rows);
      rig.check(Dataset.COLLECTION, input.expected());
      results.add(work, Contender.MILLRACE, timing);
      if (work == Work.SNAPSHOT) {
        new Upkeep(rig, file, job, input.expected(), results).run(plan);
      }
    }
  }

  private void baseline(Work work, Dataset.Input input) {
    rig.clickHouse().execute(Rival.FINAL.definition(ORDERS));
    String host = new ConnectionString(rig.stack().mongodb()).getHosts().get(0);
    // The server's default would make each batch wait for a timer.
    String url = rig.jdbcUrl() + "/" + Rig.DATABASE + "?clickhouse_setting_async_insert=0";
    Stopwatch watch = Stopwatch.readingMongo(rig);
    try (Program job =
        rig.programs()
            .baseline(work.toString(), host, Rig.DATABASE, Dataset.COLLECTION, url, start(input))) {
      Timing timing = watch.untilArrived(List.of(job), input.expected().orders(), this::rows);
      Digest found = Digest.of(rig.clickHouse(), ORDERS + " FINAL", Digest.Layout.FLAT);
      input.expected().requireEqual("The baseline's table", found);
      results.add(work, Contender.BASELINE, timing);
    }
  }

  private void discarding(Work work, Contender contender, Dataset.Input input) {
    long records = input.expected().orders();
    String count = Long.toString(records);
    String uri = rig.stack().mongodb();
    Stopwatch watch = Stopwatch.readingMongo(rig);
    try (Program job =
        contender == Contender.DEBEZIUM
            ? rig.programs().debezium(work.toString(), uri, ORDERS, count)
            : rig.programs().driver(work.toString(), uri, count, start(input))) {
      LongSupplier discarded = () -> job.output().contains("Discarded " + count) ? records : 0;
      results.add(work, contender, watch.untilArrived(List.of(job), records, discarded));
    }
  }

  private long rows() {
    return rig.clickHouse().visibleRows(Dataset.COLLECTION);
  }

  private static String start(Dataset.Input input) {
    OptionalLong millis = input.fromMillis();
    return millis.isPresent() ? Long.toString(millis.getAsLong()) : "snapshot";
  }
}
