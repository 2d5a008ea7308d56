package io.millrace.system.bench;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The figures of runs whose tables have passed their check. */
final class Results {
  private final Consumer<String> progress;
  private final Map<Work, List<String>> lines = new EnumMap<>(Work.class);
  private final Map<Work, Map<Contender, Double>> rates = new EnumMap<>(Work.class);
  private final Map<String, Map<String, Double>> queries = new LinkedHashMap<>();
  private @Nullable Delays latency;

  Results(Consumer<String> progress) {
    this.progress = progress;
  }

  void add(Work work, Contender contender, Timing timing) {
    rates
        .computeIfAbsent(work, key -> new EnumMap<>(Contender.class))
        .put(contender, timing.rate());
    note(work, contender + ": " + timing.summary());
  }

  void note(Work work, String line) {
    lines.computeIfAbsent(work, key -> new ArrayList<>()).add(line);
    progress.accept("  " + line);
  }

  /** Under default settings. */
  void latency(Delays delays) {
    this.latency = delays;
  }

  /** The geometric mean of the queries on one table, under one pattern of updates. */
  void queries(String updates, String table, double millis) {
    queries.computeIfAbsent(updates, key -> new LinkedHashMap<>()).put(table, millis);
  }

  /** Millrace's rate over the baseline's, for each work that both did. */
  Map<Work, Double> ratios() {
    Map<Work, Double> ratios = new EnumMap<>(Work.class);
    for (Work work : Work.compared()) {
      baselineRate(work)
          .flatMap(baseline -> rate(work, Contender.MILLRACE).map(rate -> rate / baseline))
          .ifPresent(ratio -> ratios.put(work, ratio));
    }
    return ratios;
  }

  String text() {
    StringBuilder text = new StringBuilder();
    Map<Work, Double> ratios = ratios();
    lines.forEach(
        (work, ofWork) -> {
          Double ratio = ratios.get(work);
          text.append('\n').append(work);
          text.append(ratio == null ? "\n" : format(": %.2f times the baseline\n", ratio));
          ofWork.forEach(line -> text.append("  ").append(line).append('\n'));
        });
    return text.toString();
  }

  /** What was not measured is left out. */
  String json() {
    ObjectNode json = JsonNodeFactory.instance.objectNode();
    for (Work work : Work.compared()) {
      if (rates.containsKey(work)) {
        ObjectNode pair = json.putObject(work.toString());
        rate(work, Contender.MILLRACE).ifPresent(rate -> pair.put("millrace", Math.round(rate)));
        baselineRate(work).ifPresent(rate -> pair.put("baseline", Math.round(rate)));
      }
    }
    if (latency != null) {
      json.putObject("latency")
          .put("p50_ms", latency.percentileMillis(50))
          .put("p99_ms", latency.percentileMillis(99));
    }
    queries.forEach(
        (updates, tables) -> {
          ObjectNode means = json.withObjectProperty("queries").putObject(updates);
          tables.forEach((table, millis) -> means.put(table, Math.round(millis * 10) / 10.0));
        });
    return json.toString();
  }

  /** With a point for decimals, whatever the user's locale. */
  @SuppressWarnings("AnnotateFormatMethod")
  static String format(String pattern, Object... values) {
    return String.format(Locale.ROOT, pattern, values);
  }

  /** The baseline's only way to rebuild a table is another snapshot. */
  private Optional<Double> baselineRate(Work work) {
    return rate(work == Work.REPLAY ? Work.SNAPSHOT : work, Contender.BASELINE);
  }

  private Optional<Double> rate(Work work, Contender contender) {
    return Optional.ofNullable(rates.getOrDefault(work, Map.of()).get(contender));
  }
}
