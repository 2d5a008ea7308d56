package io.millrace.load.source;

import io.millrace.load.Servers;
import io.millrace.load.clickhouse.ServerRun;
import io.millrace.load.mend.Sweep;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.Patience;
import io.millrace.schemas.Restart;
import io.millrace.schemas.control.Entries;
import io.millrace.schemas.control.Reporter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Runs the sweeps that the watches call for, one at a time, while loading goes on. */
final class Sweeper {
  private static final String ABOUT = "sweep";
  private static final long RETRY_AFTER_MILLIS = 10_000;

  private final Servers servers;
  private final Reporter reporter;
  private final Map<String, Watch> watches;

  /** By collection: a sweep that has done all that it can before its topic is whole. */
  private final Map<String, Long> incomplete = new HashMap<>();

  private final Map<String, String> failures = new ConcurrentHashMap<>();

  Sweeper(Servers servers, Reporter reporter, Map<String, Watch> watches) {
    this.servers = servers;
    this.reporter = reporter;
    this.watches = watches;
  }

  /** A table that a sweep fails on may be wrong, so the job is not healthy. Thread-safe. */
  Optional<String> problem() {
    return failures.values().stream().findFirst();
  }

  void sweepDue(Map<String, Opening> openings) {
    failures.keySet().retainAll(openings.keySet());
    openings.forEach(
        (collection, opening) -> {
          Optional<Long> rewound = servers.control().get(Entries.REWINDS, collection);
          Watch due =
              watches.computeIfPresent(
                  collection,
                  (unused, watch) ->
                      rewound
                          .map(at -> watch.rewound(at, System.currentTimeMillis()))
                          .orElse(watch));
          if (due == null || !due.topicId().equals(opening.topic().logId())) {
            return;
          }
          boolean waits =
              Objects.equals(incomplete.get(collection), due.sweepAfterMillis())
                  && !Sweep.isWhole(servers.control(), opening.topic());
          if ((due.needsSweep() && !waits) || due.mayHaveLostItsSweep(opening.server())) {
            sweep(collection, opening, due);
          }
        });
  }

  private void sweep(String collection, Opening opening, Watch due) {
    Reporter.Figures figures = reporter.of(collection);
    try {
      List<Sweep.Result> results =
          opening.targets().stream()
              .map(it -> new Sweep(servers, opening.topic()).run(it.destination()))
              .toList();
      boolean complete = results.stream().allMatch(Sweep.Result::complete);
      ServerRun markedUnder =
          results.stream().anyMatch(it -> it.removed() > 0) ? opening.server() : null;
      watches.computeIfPresent(
          collection, (unused, now) -> (complete ? now.swept(due) : now).markedUnder(markedUnder));
      incomplete.compute(collection, (unused, earlier) -> complete ? null : due.sweepAfterMillis());
      figures.clear(ABOUT);
      failures.remove(collection);
    } catch (Restart replaced) {
      // The topic or a table has gone. The opener sees to that, and the sweep stays due.
      Patience.sleep(RETRY_AFTER_MILLIS / 5);
    } catch (MillraceException e) {
      String failure = "Rows of deleted documents may remain. " + e.getMessage();
      figures.error(ABOUT, failure);
      failures.put(collection, collection + ": " + failure);
      Patience.sleep(RETRY_AFTER_MILLIS);
    }
  }
}
