package io.millrace.capture.source;

import io.millrace.schemas.control.ControlTopic;
import io.millrace.schemas.control.Entries;
import io.millrace.schemas.control.Figure;
import java.util.Locale;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs what all writers have done together, now and then, while there is anything to tell. */
final class ProgressLine {
  private static final Logger LOG = LoggerFactory.getLogger(ProgressLine.class);
  private static final long PERIOD_MILLIS = 10_000;

  private final ControlTopic control;
  private final long sinceMillis = System.currentTimeMillis();
  private long lookedAtMillis = sinceMillis;
  private long told;

  ProgressLine(ControlTopic control) {
    this.control = control;
  }

  void logIfDue() {
    long now = System.currentTimeMillis();
    if (now - lookedAtMillis < PERIOD_MILLIS) {
      return;
    }
    lookedAtMillis = now;
    long reads = 0;
    long changes = 0;
    for (var report : control.all(Entries.REPORTS).values()) {
      if (report.atMillis() > sinceMillis) {
        for (var section : report.collections().values()) {
          reads += sum(section.figures(), Figure.READS);
          changes += sum(section.figures(), Figure.CREATES, Figure.UPDATES, Figure.DELETES);
        }
      }
    }
    if (reads + changes != told) {
      told = reads + changes;
      LOG.info(
          "{}",
          String.format(Locale.ROOT, "Captured %,d documents and %,d changes", reads, changes));
    }
  }

  private static long sum(Map<String, Long> figures, Figure... wanted) {
    long sum = 0;
    for (Figure figure : wanted) {
      sum += figures.getOrDefault(figure.metric(), 0L);
    }
    return sum;
  }
}
