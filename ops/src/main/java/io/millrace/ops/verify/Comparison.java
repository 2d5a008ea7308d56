package io.millrace.ops.verify;

import static java.util.stream.Collectors.toSet;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.table.Catalog;
import io.millrace.load.table.Role;
import io.millrace.load.table.Table;
import io.millrace.ops.console.Words;
import io.millrace.ops.verify.Difference.Kind;
import io.millrace.schemas.event.DocumentKey;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Compares one collection with one table. A first look only finds suspects, since writes go on. A
 * suspect is a difference if it is still wrong once the pipeline has caught up with some moment,
 * and its document has not been written since that moment.
 */
final class Comparison {
  private static final int ROUNDS = 3;
  private static final int EXAMPLES_OF_A_KIND = 20;
  private static final long PROGRESS_MILLIS = 10_000;

  private enum Coverage {
    COMPARED,
    /** Not this time. */
    NONE,
    /** Not with these columns. */
    IMPOSSIBLE
  }

  private final Servers servers;
  private final Feed feed;
  private final Map<Kind, Long> counts = new EnumMap<>(Kind.class);
  private final List<Difference> examples = new ArrayList<>();
  private Optional<String> behind = Optional.empty();
  private boolean replaced;
  private long rowsRead;
  private long shownAtMillis = System.currentTimeMillis();

  Comparison(Servers servers, Feed feed) {
    this.servers = servers;
    this.feed = feed;
  }

  TableVerdict run() {
    if (servers.documents(feed.collection()).isEmpty()) {
      return verdict(
          Coverage.NONE,
          0,
          0,
          List.of("It waits for a decision about its masking: see `millrace status`."));
    }
    Pass.Sides sides = describe();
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
        compared += new Pass(sides, servers.workers(), suspects::add).over(slice, this::countRow);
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
    long moment = servers.mongo().now();
    behind = servers.catchUp().await(feed.collection(), moment);
    Pass.Sides sides = describe();
    try (Spill wrong = new Spill()) {
      KeySet asked = new KeySet();
      suspects.inBatches(
          batch -> {
            var keys =
                batch.stream().map(it -> sides.keyOf(it.key())).filter(asked::add).collect(toSet());
            if (!keys.isEmpty()) {
              new Pass(sides, servers.workers(), wrong::add).over(keys);
            }
          });
      // Rows that a stopped pipeline has not written are wrong, however busy their documents.
      Optional<Predicate<DocumentKey>> witnessed =
          wrong.size() == 0 || behind.isPresent()
              ? Optional.of(key -> false)
              : Witness.writtenSince(servers.mongo(), feed.collection(), moment, sides::keyOf);
      replaced = witnessed.isEmpty();
      Predicate<DocumentKey> written = witnessed.orElse(key -> true);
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
  private Pass.Sides describe() {
    ClickHouse clickHouse = servers.clickHouse();
    Documents documents =
        servers
            .documents(feed.collection())
            .orElseThrow(() -> new IllegalStateException("its masking has come into doubt"));
    Catalog.Found found = servers.describe(feed.destination());
    Optional<Table> shown = found.table().filter(it -> it.isUsersOwn() || !found.view().isEmpty());
    if (shown.isEmpty()) {
      return new Pass.Sides(documents, Optional.empty(), Optional.empty());
    }
    Table table = shown.get();
    RowCheck check =
        new RowCheck(table, table.isUsersOwn() ? table.columns() : found.view(), servers.dates());
    return new Pass.Sides(
        documents,
        Optional.of(new Rows(clickHouse, table, check, feed)),
        Expiry.of(clickHouse, table, check));
  }

  private List<String> notes(Pass.Sides sides) {
    List<String> notes = new ArrayList<>();
    if (!counts.isEmpty()) {
      behind.ifPresent(why -> notes.add("These may only be late: " + why + "."));
      if (sides.rows().isEmpty() && describe().rows().isEmpty()) {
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
        feed.collection().toString(),
        feed.destination().name().toString(),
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
    if (++rowsRead % 1024 == 0 && System.currentTimeMillis() - shownAtMillis > PROGRESS_MILLIS) {
      shownAtMillis = System.currentTimeMillis();
      servers.progress().accept("%s: %s rows so far".formatted(feed, Words.count(rowsRead)));
    }
  }
}
