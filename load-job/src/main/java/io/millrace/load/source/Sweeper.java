package io.millrace.load.source;

import io.millrace.load.Servers;
import io.millrace.load.mend.Sweep;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.Patience;
import io.millrace.schemas.Restart;
import io.millrace.schemas.control.Reporter;
import java.util.Map;

/** Runs the sweeps that the watches call for, one at a time, while loading goes on. */
final class Sweeper {
  private static final String ABOUT = "sweep";
  private static final long RETRY_AFTER_MILLIS = 10_000;

  private final Servers servers;
  private final Reporter reporter;
  private final Map<String, Watch> watches;

  Sweeper(Servers servers, Reporter reporter, Map<String, Watch> watches) {
    this.servers = servers;
    this.reporter = reporter;
    this.watches = watches;
  }

  void sweepDue(Map<String, Opening> openings) {
    openings.forEach(
        (collection, opening) -> {
          Watch due = watches.get(collection);
          if (due != null
              && due.needsSweep()
              && due.topicId().equals(opening.topic().topicId())
              && sweep(opening)) {
            watches.computeIfPresent(collection, (unused, now) -> now.swept(due));
          }
        });
  }

  private boolean sweep(Opening opening) {
    Reporter.Figures figures = reporter.of(opening.topic().namespace());
    try {
      boolean done = true;
      for (Opening.Target target : opening.targets()) {
        done &= new Sweep(servers, opening.topic()).run(target.destination());
      }
      figures.clear(ABOUT);
      return done;
    } catch (Restart replaced) {
      // The topic or a table has gone. The opener sees to that, and the sweep stays due.
      Patience.sleep(RETRY_AFTER_MILLIS);
      return false;
    } catch (MillraceException e) {
      figures.error(ABOUT, "Rows of deleted documents may remain. " + e.getMessage());
      Patience.sleep(RETRY_AFTER_MILLIS);
      return false;
    }
  }
}
