package io.millrace.ops;

import io.millrace.runtime.retry.Timer;
import java.io.PrintStream;
import java.time.Duration;

/** One line that is redrawn on a terminal. Elsewhere, a new line every few seconds. */
final class ProgressBar {
  private static final int WIDTH = 30;
  private static final long REDRAW_MILLIS = 100;
  private static final long NEW_LINE_MILLIS = 5000;

  private final String label;
  private final PrintStream out = System.err;

  @SuppressWarnings("SystemConsoleNull") // Java 17 has no other way to tell.
  private final boolean terminal = System.console() != null;

  private final Timer period =
      Timer.expired(Duration.ofMillis(terminal ? REDRAW_MILLIS : NEW_LINE_MILLIS));
  private String shown = "";
  private String latest = "";

  ProgressBar(String label) {
    this.label = label;
  }

  void show(long done, long total) {
    int filled = (int) (WIDTH * done / Math.max(1, total));
    latest =
        "%s [%s%s] %3s%%"
            .formatted(
                label,
                "#".repeat(filled),
                "-".repeat(WIDTH - filled),
                100 * done / Math.max(1, total));
    if (period.isExpired()) {
      draw();
    }
  }

  private void draw() {
    if (!latest.equals(shown)) {
      out.print(terminal ? "\r" + latest : latest + System.lineSeparator());
      out.flush();
      shown = latest;
      period.reset();
    }
  }

  void finish() {
    draw();
    if (terminal && !shown.isEmpty()) {
      out.println();
    }
  }
}
