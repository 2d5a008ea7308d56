package io.millrace.load.monitor;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.clickhouse.ClickHouseProcess;
import io.millrace.load.repair.Sweep;
import io.millrace.load.table.TopicReady;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.runtime.retry.RestartException;
import io.millrace.runtime.retry.Threads;
import io.millrace.schemas.MillraceException;
import java.time.Clock;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Runs the sweeps that the horizons call for, one at a time, while loading goes on. */
public final class SweepScheduler {
  private static final String ABOUT = "sweep";
  private static final long RETRY_AFTER_MILLIS = 10_000;

  private final ClickHouse clickHouse;
  private final ControlTopic control;
  private final Clock clock;
  private final StatusReporter reporter;
  private final Horizons horizons;

  /** By collection: a sweep that has done all that it can before its topic is whole. */
  private final Map<String, Long> incomplete = new HashMap<>();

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
    failures.keySet().retainAll(readyTopics.keySet());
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
          }
        });
  }

  private void sweep(String collection, TopicReady ready, TombstoneHorizon due) {
    StatusReporter.CollectionMetrics metrics = reporter.of(collection);
    try {
      List<Sweep.Result> results =
          ready.targets().stream()
              .map(it -> new Sweep(clickHouse, control, ready.topic()).run(it.destination()))
              .toList();
      boolean complete = results.stream().allMatch(Sweep.Result::complete);
      ClickHouseProcess markedUnder =
          results.stream().anyMatch(it -> it.removed() > 0) ? ready.server() : null;
      horizons.update(
          Map.of(ready.topic(), now -> (complete ? now.swept(due) : now).markedUnder(markedUnder)));
      incomplete.compute(collection, (unused, earlier) -> complete ? null : due.sweepAfterMillis());
      metrics.clear(ABOUT);
      failures.remove(collection);
    } catch (RestartException replaced) {
      // The topic or a table has gone. Discovery sees to that, and the sweep stays due.
      Threads.sleep(RETRY_AFTER_MILLIS / 5);
    } catch (MillraceException e) {
      String failure = "Rows of deleted documents may remain. " + e.getMessage();
      metrics.error(ABOUT, failure);
      failures.put(collection, collection + ": " + failure);
      Threads.sleep(RETRY_AFTER_MILLIS);
    }
  }
}
