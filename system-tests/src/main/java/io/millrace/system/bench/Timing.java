package io.millrace.system.bench;

/**
 * One timed run.
 *
 * @param startUpSeconds from launching the process to the first record read, which is not timed
 */
record Timing(long records, double seconds, double startUpSeconds, String usage) {
  double rate() {
    return records / seconds;
  }

  String summary() {
    return Results.format(
        "%,.0f/s (%,d in %.1f s, after %.1f s of start-up)\n    %s",
        rate(), records, seconds, startUpSeconds, usage);
  }
}
