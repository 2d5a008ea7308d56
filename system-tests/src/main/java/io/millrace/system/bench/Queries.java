package io.millrace.system.bench;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/**
 * Times each {@link Query} through Millrace's view and on each {@link Rival}, while updates flow.
 * The updates change no answer, so every answer must be the static table's.
 */
final class Queries {
  private static final int FACTOR = 5;
  private static final int RUNS = 5;
  private static final String COLLECTION = "queried_orders";
  private static final String VIEW = Rig.DATABASE + "." + COLLECTION;

  private final Rig rig;
  private final ClickHouse clickHouse;
  private final long orders;
  private final Duration warmUp;
  private final Results results;

  Queries(Rig rig, Plan plan, Results results) {
    this.rig = rig;
    this.clickHouse = rig.clickHouse();
    this.orders = (long) plan.documents() * FACTOR;
    this.warmUp = plan.writing();
    this.results = results;
  }

  void run() {
    rig.clear();
    Digest expected = Digest.of(rig.mongo().orders(COLLECTION, orders).find());
    System.err.println("Loading the tables to query");
    Path file = rig.pipeline(COLLECTION, List.of());
    try (Program job = rig.programs().millrace("queries", "run", file)) {
      await(job, "the snapshot", () -> clickHouse.visibleRows(COLLECTION) >= orders);
      for (Rival rival : Rival.values()) {
        clickHouse.execute(rival.definition(rival.table()));
        clickHouse.execute(rival.insert(rival == Rival.LIMIT ? VIEW : Rival.LIMIT.table()));
      }
      clickHouse.execute("OPTIMIZE TABLE %s FINAL".formatted(Rival.LIMIT.table()));
      expected.requireEqual(VIEW, Digest.of(clickHouse, Rival.LIMIT.table(), Digest.Layout.NESTED));
      clickHouse.awaitMerges();
      Map<String, Map<String, String>> tables = new LinkedHashMap<>();
      tables.put(Contender.MILLRACE.toString(), Rival.nested(VIEW));
      Stream.of(Rival.values()).forEach(rival -> tables.put(rival.toString(), rival.spellings()));
      measure(job, "recent", orders - orders / 20, tables)
          .forEach((table, mean) -> results.queries("recent", table, mean));
      measure(job, "any", 0, tables).forEach((table, mean) -> results.queries("any", table, mean));
    }
    withDeletionVector(file);
  }

  /** It is not a default, so only the text has it. */
  private void withDeletionVector(Path file) {
    try {
      Files.writeString(
          file, Files.readString(file).replace("sink:\n", "sink:\n  deletion-vectors: auto\n"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    String used =
        "SELECT count() FROM system.tables WHERE name = '%s' AND as_select NOT LIKE '%% FINAL %%'"
            .formatted(COLLECTION);
    try (Program job = rig.programs().millrace("queries-vector", "run", file)) {
      await(job, "the deletion vector", () -> clickHouse.number(used) == 1);
      Map<String, Map<String, String>> tables = new LinkedHashMap<>();
      tables.put("millrace with a deletion vector", Rival.nested(VIEW));
      Stream.of(Rival.LIMIT, Rival.FINAL)
          .forEach(rival -> tables.put(rival.toString(), rival.spellings()));
      measure(job, "any", 0, tables);
    }
  }

  /** Gives each table's geometric mean. */
  private Map<String, Double> measure(
      Program job, String updates, long firstOrder, Map<String, Map<String, String>> tables) {
    System.err.println("Timing queries, with updates to " + updates + " rows");
    Updater updater =
        new Updater(rig.mongo().collection(COLLECTION), clickHouse, firstOrder, orders);
    Map<String, Map<Query, double[]>> millis;
    try (updater) {
      Pause.millis(warmUp.toMillis());
      millis = time(tables);
    }
    String arrived = "SELECT count() FROM %s WHERE channel = '%s'".formatted(VIEW, updater.channel);
    await(job, "the updates", () -> clickHouse.number(arrived) == updater.updatedOrders());
    Map<String, Double> means = new LinkedHashMap<>();
    millis.forEach((table, runs) -> means.put(table, report(updates, table, runs)));
    return means;
  }

  /** By table, query and run. The tables take turns, so that all meet the same load. */
  private Map<String, Map<Query, double[]>> time(Map<String, Map<String, String>> tables) {
    Map<Query, String> answers = new EnumMap<>(Query.class);
    Map<String, Map<Query, double[]>> millis = new LinkedHashMap<>();
    for (int run = 0; run < RUNS; run++) {
      for (Query query : Query.values()) {
        String right =
            answers.computeIfAbsent(
                query, it -> clickHouse.execute(it.sql(Rival.LIMIT.spellings())));
        for (Map.Entry<String, Map<String, String>> table : tables.entrySet()) {
          long start = System.nanoTime();
          String answer = clickHouse.execute(query.sql(table.getValue()));
          double took = Pause.secondsSince(start) * 1000;
          millis.computeIfAbsent(table.getKey(), unused -> new EnumMap<>(Query.class))
                  .computeIfAbsent(query, unused -> new double[RUNS])[run] =
              took;
          if (!answer.equals(right)) {
            throw new BenchException(
                "The %s table answers the query %s with\n%sand not\n%s"
                    .formatted(table.getKey(), query, answer, right));
          }
        }
      }
    }
    return millis;
  }

  private double report(String updates, String table, Map<Query, double[]> runs) {
    double mean =
        Math.exp(
            runs.values().stream().mapToDouble(it -> Math.log(median(it))).average().orElseThrow());

    results.note(
        Work.QUERIES,
        Results.format("%s, %s: mean %.1f ms", updates, table, mean)
            + runs.entrySet().stream()
                .map(it -> Results.format("%s %.0f", it.getKey(), median(it.getValue())))
                .collect(joining(", ", " (", ")")));
    return mean;
  }

  private static double median(double[] runs) {
    return DoubleStream.of(runs).sorted().toArray()[runs.length / 2];
  }

  private static void await(Program job, String what, BooleanSupplier condition) {
    Pause.until(
        what,
        500,
        () -> {
          job.requireRunning();
          return condition.getAsBoolean();
        });
  }
}
