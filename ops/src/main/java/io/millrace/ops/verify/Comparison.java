package io.millrace.ops.verify;

import static java.util.stream.Collectors.toSet;

import io.millrace.capture.mongo.Mongo;
import io.millrace.load.table.Role;
import io.millrace.ops.console.Formats;
import io.millrace.ops.verify.Difference.Kind;
import io.millrace.runtime.retry.Timer;
import io.millrace.schemas.event.DocumentKey;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Compares one collection with one table. A first look only finds suspects, since writes go on. A
 * suspect is a difference if it is still wrong once the pipeline has caught up with some moment,
 * and its document has not been written since that moment.
 */
final class Comparison {
  private static final int ROUNDS = 3;
  private static final int EXAMPLES_OF_A_KIND = 20;

  private enum Coverage {
    COMPARED,
    /** Not this time. */
    NONE,
    /** Not with these columns. */
    IMPOSSIBLE
  }

  private final SideReader reader;
  private final Mongo mongo;
  private final CatchUp catchUp;
  private final Executor workers;
  private final Consumer<String> progress;
  private final Pairing pairing;
  private final Map<Kind, Long> counts = new EnumMap<>(Kind.class);
  private final List<Difference> examples = new ArrayList<>();
  private Optional<String> behind = Optional.empty();
  private boolean replaced;
  private long rowsRead;
  private final Timer progressPeriod = Timer.start(Duration.ofSeconds(10));

  Comparison(
      Pairing pairing,
      SideReader reader,
      Mongo mongo,
      CatchUp catchUp,
      Executor workers,
      Consumer<String> progress) {
    this.reader = reader;
    this.mongo = mongo;
    this.catchUp = catchUp;
    this.workers = workers;
    this.progress = progress;
    this.pairing = pairing;
  }

  TableVerdict run() {
    if (reader.documents(pairing.collection()).isEmpty()) {
      return verdict(
          Coverage.NONE,
          0,
          0,
          List.of("It waits for a decision about its masking: see `millrace status`."));
    }
    ComparisonPass.Sides sides = reader.read(pairing);
    if (sides.rows().filter(rows -> rows.table().column(Role.ID).isEmpty()).isPresent()) {
      return verdict(
          Coverage.IMPOSSIBLE,
          0,
          0,
          List.of("No column holds _id. Give one `from: _id` under the route's columns."));
    }
    Spill suspects = new Spill();
    try {
      long compared = 0;
      for (Slice slice : Slice.covering(sides.rows().map(Rows::estimate).orElse(0L))) {
        compared += new ComparisonPass(sides, workers, suspects::add).over(slice, this::countRow);
      }
      for (int round = 0; round < ROUNDS && suspects.size() > 0; round++) {
        try (Spill earlier = suspects) {
          suspects = recheck(earlier);
        }
      }
      boolean unjudged = replaced && suspects.size() > 0;
      List<String> notes = notes(sides);
      if (unjudged) {
        notes.add("The collection was dropped or replaced during the last recheck. Verify again.");
      }
      return verdict(
          unjudged ? Coverage.NONE : Coverage.COMPARED, compared, suspects.size(), notes);
    } finally {
      suspects.close();
    }
  }

  /** Counts the suspects that prove wrong, and returns those that it cannot judge. */
  private Spill recheck(Spill suspects) {
    long moment = mongo.now();
    behind = catchUp.await(pairing.collection(), moment);
    ComparisonPass.Sides sides = reader.read(pairing);
    try (Spill wrong = new Spill()) {
      KeySet asked = new KeySet();
      suspects.inBatches(
          batch -> {
            var keys =
                batch.stream().map(it -> sides.keyOf(it.key())).filter(asked::add).collect(toSet());
            if (!keys.isEmpty()) {
              new ComparisonPass(sides, workers, wrong::add).over(keys);
            }
          });
      // Rows that a stopped pipeline has not written are wrong, however busy their documents.
      Optional<Predicate<DocumentKey>> recent =
          wrong.size() == 0 || behind.isPresent()
              ? Optional.of(key -> false)
              : RecentWrites.writtenSince(mongo, pairing.collection(), moment, sides::keyOf);
      replaced = recent.isEmpty();
      Predicate<DocumentKey> written = recent.orElse(key -> true);
      Spill undecided = new Spill();
      wrong.inBatches(
          batch -> {
            for (Difference difference : batch) {
              if (written.test(difference.key())) {
                undecided.add(difference);
              } else if (counts.merge(difference.kind(), 1L, Long::sum) <= EXAMPLES_OF_A_KIND) {
                examples.add(difference);
              }
            }
          });
      return undecided;
    }
  }

  /** Load may add a column, or make the table, between two looks. */
  private List<String> notes(ComparisonPass.Sides sides) {
    List<String> notes = new ArrayList<>();
    if (!counts.isEmpty()) {
      behind.ifPresent(why -> notes.add("These may only be late: " + why + "."));
      if (sides.rows().isEmpty() && reader.read(pairing).rows().isEmpty()) {
        notes.add("The table does not exist. Load makes it: start `millrace run`.");
      }
    }
    if (sides.expiry().filter(expiry -> !expiry.isDecidable()).isPresent()) {
      notes.add("Missing rows are not looked for: the TTL reads a column that is not a field.");
    }
    return notes;
  }

  private TableVerdict verdict(
      Coverage coverage, long compared, long changing, List<String> notes) {
    return new TableVerdict(
        pairing.collection().toString(),
        pairing.destination().name().toString(),
        coverage == Coverage.IMPOSSIBLE,
        coverage == Coverage.NONE,
        compared,
        counts.getOrDefault(Kind.MISSING, 0L),
        counts.getOrDefault(Kind.EXTRA, 0L),
        counts.getOrDefault(Kind.DIFFERING, 0L),
        changing,
        examples,
        notes);
  }

  private void countRow() {
    if (++rowsRead % 1024 == 0 && progressPeriod.resetIfExpired()) {
      progress.accept("%s: %s rows so far".formatted(pairing, Formats.count(rowsRead)));
    }
  }
}
