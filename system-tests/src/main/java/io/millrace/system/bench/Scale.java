package io.millrace.system.bench;

import java.nio.file.Path;
import java.util.List;

/** The snapshot at the usual size and at ten times it, with each job in its own 1 GiB heap. */
final class Scale {
  private static final int FACTOR = 10;
  private static final String COLLECTION = "many_orders";

  private final Rig rig;
  private final int documents;
  private final Results results;

  Scale(Rig rig, int documents, Results results) {
    this.rig = rig;
    this.documents = documents;
    this.results = results;
  }

  void run() {
    Timing usual =
        snapshot(
            "1x", Dataset.COLLECTION, new Dataset(rig.mongo(), documents).snapshot().expected());
    Timing large =
        snapshot(
            FACTOR + "x",
            COLLECTION,
            Digest.of(rig.mongo().orders(COLLECTION, (long) documents * FACTOR).find()));
    results.note(
        Work.SCALE,
        Results.format(
            "%.2f times the rate at %d times the documents", large.rate() / usual.rate(), FACTOR));
  }

  private Timing snapshot(String size, String collection, Digest expected) {
    rig.clear();
    System.err.println("Timing scale: " + size);
    Path file = rig.pipeline(collection, List.of());
    Stopwatch watch = Stopwatch.readingMongo(rig);
    try (Program load = rig.programs().millrace("scale-" + size, "load", file);
        Program capture = rig.programs().millrace("scale-" + size, "capture", file)) {
      Timing timing =
          watch.untilArrived(
              List.of(capture, load),
              expected.orders(),
              () -> rig.clickHouse().visibleRows(collection));
      rig.check(collection, expected);
      results.note(Work.SCALE, size + ": " + timing.summary());
      return timing;
    }
  }
}
