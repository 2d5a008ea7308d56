package io.millrace.ops.verify;

import io.millrace.ops.verify.Difference.Kind;
import io.millrace.ops.verify.Rows.Row;
import io.millrace.runtime.retry.Threads;
import io.millrace.schemas.event.DocumentKey;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/**
 * One look at both sides. The stores order ids differently, so they cannot be merged. Instead each
 * row's document is looked up, and then each document's key is looked for among the rows seen.
 */
final class ComparisonPass {
  static final int WORKERS = Math.min(4, Runtime.getRuntime().availableProcessors() + 1);

  private static final int BATCH_ROWS = 2_000;

  /** Cells are objects, some twenty times the size of their bytes. */
  private static final long BATCH_BYTES = 1 << 20;

  /**
   * Both sides, as the table was when it was last described.
   *
   * @param rows absent if there is no table
   */
  record Sides(Documents documents, Optional<Rows> rows, Optional<Expiry> expiry) {
    DocumentKey keyOf(DocumentKey document) {
      return rows.map(it -> it.keyOf(document)).orElse(document);
    }
  }

  /** What a batch of rows came to. */
  private record Outcome(List<DocumentKey> right, List<Difference> wrong) {}

  private final Sides sides;
  private final boolean unique;
  private final Executor workers;
  private final Consumer<Difference> report;
  private final KeySet seen = new KeySet();

  /** Kept only where any of a document's rows may be the one that is right. */
  private final KeySet right = new KeySet();

  private final Deque<CompletableFuture<Outcome>> inFlight = new ArrayDeque<>();
  private final List<DocumentKey> unseen = new ArrayList<>();
  private List<Row> batch = new ArrayList<>();
  private long batchBytes;

  ComparisonPass(Sides sides, Executor workers, Consumer<Difference> report) {
    this.sides = sides;
    this.workers = workers;
    this.report = report;
    unique = sides.rows().map(Rows::areUnique).orElse(true);
  }

  /** Compares a slice of everything, and returns how many documents are owed a row. */
  long over(Slice slice, Runnable onRow) {
    sides
        .rows()
        .ifPresent(
            rows ->
                rows.each(
                    slice,
                    row -> {
                      onRow.run();
                      take(row);
                    }));
    finishRows();
    long[] documents = {0};
    sides
        .documents()
        .eachKey(
            key -> {
              if (slice.has(key)) {
                documents[0]++;
                take(key);
              }
            });
    reportUnseen();
    return documents[0];
  }

  /** Compares these keys alone. */
  void over(Set<DocumentKey> keys) {
    sides
        .rows()
        .ifPresent(
            rows ->
                rows.each(
                    keys,
                    row -> {
                      if (keys.contains(row.key())) {
                        take(row);
                      }
                    }));
    finishRows();
    sides.documents().owed(keys).forEach(this::take);
    reportUnseen();
  }

  private void take(Row row) {
    if (row.stray() || (!seen.add(row.key()) && unique)) {
      report.accept(Difference.of(Kind.EXTRA, row.key()));
      return;
    }
    batch.add(row);
    batchBytes += row.bytes();
    if (batch.size() >= BATCH_ROWS || batchBytes >= BATCH_BYTES) {
      submit();
      collect(WORKERS);
    }
  }

  private void submit() {
    List<Row> full = batch;
    inFlight.add(CompletableFuture.supplyAsync(() -> judge(full), workers));
    batch = new ArrayList<>();
    batchBytes = 0;
  }

  private void finishRows() {
    if (!batch.isEmpty()) {
      submit();
    }
    collect(0);
  }

  private void collect(int leave) {
    while (inFlight.size() > leave) {
      Outcome outcome = Threads.await(inFlight.remove());
      outcome.right().forEach(right::add);
      outcome.wrong().forEach(report);
    }
  }

  /** Runs on a worker. */
  private Outcome judge(List<Row> some) {
    Rows rows = sides.rows().orElseThrow();
    Map<DocumentKey, List<Row>> byKey = new HashMap<>();
    some.forEach(row -> byKey.computeIfAbsent(row.key(), key -> new ArrayList<>(1)).add(row));
    Set<DocumentKey> orphans = new HashSet<>(byKey.keySet());
    Outcome outcome = new Outcome(new ArrayList<>(), new ArrayList<>());
    sides
        .documents()
        .each(
            byKey.keySet(),
            (documentKey, document) -> {
              DocumentKey key = rows.keyOf(documentKey);
              orphans.remove(key);
              for (Row row : byKey.getOrDefault(key, List.of())) {
                Optional<String> fault = rows.check().fault(document, row.cells(), row.extra());
                if (unique && fault.isPresent()) {
                  outcome
                      .wrong()
                      .add(new Difference(Kind.DIFFERING, key.id(), key.type(), fault.get()));
                } else if (!unique && fault.isEmpty()) {
                  outcome.right().add(key);
                }
              }
            });
    if (rows.followDeletes()) {
      orphans.forEach(key -> outcome.wrong().add(Difference.of(Kind.EXTRA, key)));
    }
    return outcome;
  }

  private void take(DocumentKey document) {
    DocumentKey key = sides.keyOf(document);
    if (!seen.contains(key)) {
      unseen.add(document);
      if (unseen.size() >= BATCH_ROWS) {
        reportUnseen();
      }
    } else if (!unique && !right.contains(key)) {
      report.accept(Difference.of(Kind.DIFFERING, key));
    }
  }

  private void reportUnseen() {
    Set<DocumentKey> expired =
        sides.expiry().map(it -> it.expired(sides.documents(), unseen)).orElse(Set.of());
    unseen.stream()
        .filter(key -> !expired.contains(key))
        .forEach(key -> report.accept(Difference.of(Kind.MISSING, sides.keyOf(key))));
    unseen.clear();
  }
}
