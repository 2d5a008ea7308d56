package io.millrace.load.monitor;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.clickhouse.ClickHouseProcess;
import io.millrace.load.repair.Sweep;
import io.millrace.load.table.TopicReady;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.control.Reports;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.runtime.retry.Backoff;
import io.millrace.runtime.retry.RestartException;
import io.millrace.schemas.MillraceException;
import java.time.Clock;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** Runs the sweeps that the horizons call for, one at a time, while loading goes on. */
public final class SweepScheduler {
  private static final String ABOUT = "sweep";

  private final ClickHouse clickHouse;
  private final ControlTopic control;
  private final Clock clock;
  private final StatusReporter reporter;
  private final Horizons horizons;

  /** By collection: a sweep that has done all that it can before its topic is whole. */
  private final Map<String, Long> incomplete = new HashMap<>();

  /** By collection: when to sweep the tables that one which is held would keep waiting. */
  private final Map<String, Backoff> early = new HashMap<>();

  private final Map<String, Backoff> retries = new HashMap<>();
  private final Map<String, String> failures = new ConcurrentHashMap<>();

  public SweepScheduler(
      ClickHouse clickHouse,
      ControlTopic control,
      Horizons horizons,
      StatusReporter reporter,
      Clock clock) {
    this.clickHouse = clickHouse;
    this.control = control;
    this.horizons = horizons;
    this.reporter = reporter;
    this.clock = clock;
  }

  /** A table that a sweep fails on may be wrong, so the job is not healthy. Thread-safe. */
  public Optional<String> problem() {
    return failures.values().stream().findFirst();
  }

  public void sweepDue(Map<String, TopicReady> readyTopics) {
    Stream.of(failures, incomplete, early, retries)
        .forEach(it -> it.keySet().retainAll(readyTopics.keySet()));
    readyTopics.forEach(
        (collection, ready) -> {
          TombstoneHorizon due = horizons.of(ready.topic()).orElse(null);
          if (due == null) {
            return;
          }
          Long rewoundAt = control.get(Entries.REWINDS, collection).orElse(null);
          if (rewoundAt != null && !rewoundAt.equals(due.rewoundAtMillis())) {
            // Its sweep is due only once the table has been loaded again.
            horizons.update(Map.of(ready.topic(), it -> it.rewound(rewoundAt, clock.millis())));
            return;
          }
          boolean waits =
              Objects.equals(incomplete.get(collection), due.sweepAfterMillis())
                  && !control.topics().isWhole(ready.topic());
          if ((due.needsSweep() && !waits) || due.mayHaveLostItsSweep(ready.server())) {
            sweep(collection, ready, due);
          } else if (due.sweepAfterMillis() > 0 && !due.needsSweep()) {
            sweepBesideAHeldTable(collection, ready);
          }
        });
  }

  /**
   * A sweep is right at any time. The one that is due still follows, once every table has caught
   * up.
   */
  private void sweepBesideAHeldTable(String collection, TopicReady ready) {
    Backoff turns =
        early.computeIfAbsent(
            collection, unused -> new Backoff(Duration.ofSeconds(5), Duration.ofHours(6)));
    if (turns.isDue(clock.millis())
        && control.topics().isWhole(ready.topic())
        && Reports.hasErrors(control, Pipeline.Side.LOAD, collection)) {
      turns.taken(clock.millis());
      ready.targets().forEach(target -> sweep(collection, ready, target));
    }
  }

  /** Gives nothing if it has failed, which keeps no other table from its turn. */
  private Optional<Sweep.Result> sweep(
      String collection, TopicReady ready, TopicReady.Target target) {
    try {
      return Optional.of(new Sweep(clickHouse, control, ready.topic()).run(target.destination()));
    } catch (RestartException replaced) {
      // The topic or a table has gone. Discovery sees to that.
      return Optional.empty();
    } catch (MillraceException e) {
      String failure =
          "Rows of deleted documents may remain in %s. %s".formatted(target.name(), e.getMessage());
      reporter.of(collection).error(ABOUT, failure);
      failures.put(collection, collection + ": " + failure);
      return Optional.empty();
    }
  }

  private void sweep(String collection, TopicReady ready, TombstoneHorizon due) {
    if (retries.containsKey(collection) && !retries.get(collection).isDue(clock.millis())) {
      return;
    }
    List<Sweep.Result> results =
        ready.targets().stream().flatMap(it -> sweep(collection, ready, it).stream()).toList();
    if (results.size() < ready.targets().size()) {
      retries
          .computeIfAbsent(
              collection, unused -> new Backoff(Duration.ofSeconds(2), Duration.ofMinutes(5)))
          .taken(clock.millis());
      return;
    }
    boolean complete = results.stream().allMatch(Sweep.Result::complete);
    ClickHouseProcess markedUnder =
        results.stream().anyMatch(it -> it.removed() > 0) ? ready.server() : null;
    horizons.update(
        Map.of(ready.topic(), now -> (complete ? now.swept(due) : now).markedUnder(markedUnder)));
    incomplete.compute(collection, (unused, earlier) -> complete ? null : due.sweepAfterMillis());
    reporter.of(collection).clear(ABOUT);
    Stream.of(failures, retries, early).forEach(it -> it.remove(collection));
  }
}
