package io.millrace.load.sink;

import io.millrace.load.row.Layout;
import io.millrace.runtime.config.SinkSettings;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.runtime.retry.Backoff;
import io.millrace.runtime.retry.Threads;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.names.Namespace;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One table's batches, from the one that is open to those under way. If the table refuses one, it
 * is held. That batch is kept and sent again under the same token, since a refused insert may have
 * been stored in part. The rows after it are dropped, and read from Kafka again once it has been
 * taken. Not thread-safe.
 */
final class InsertQueue {
  private record Sent(Map<TableTarget, InsertBatch.Share> shares, CompletableFuture<?> outcome) {}

  private final Inserter inserter;
  private final SinkSettings.BatchLimits limits;
  private final StatusReporter reporter;
  private final StatusReporter.Scope scope;
  private final Deque<Sent> sent = new ArrayDeque<>();
  private final Set<TableTarget> left = new HashSet<>();
  private final Set<String> collections = new TreeSet<>();
  private final Backoff attempts = new Backoff(Duration.ofMillis(200), Duration.ofSeconds(4));

  /**
   * With no batch to send again, an attempt reads the topic, and may alter the table or repeat
   * rows.
   */
  private final Backoff rereads = new Backoff(Duration.ofSeconds(1), Duration.ofMinutes(1));

  private @Nullable InsertBatch open;
  private @Nullable InsertBatch refused;
  private boolean held;

  InsertQueue(
      Inserter inserter, SinkSettings.BatchLimits limits, StatusReporter reporter, TableName name) {
    this.inserter = inserter;
    this.limits = limits;
    this.reporter = reporter;
    scope = StatusReporter.Scope.table(name);
  }

  void fedBy(Namespace collection) {
    collections.add(collection.toString());
  }

  boolean isHeld() {
    return held;
  }

  InsertBatch batchFor(Layout layout) {
    if (open == null) {
      open = new InsertBatch(layout);
    }
    return open;
  }

  long openBytes() {
    return open == null ? 0 : open.bytes();
  }

  void sendIfFull() {
    if (open != null
        && (open.block.rows() >= limits.maxRows() || open.bytes() >= limits.maxBytes())) {
      send();
    }
  }

  /** While an insert is under way the next batch grows instead, which spares a busy server. */
  void sendIfOld(long nowNanos) {
    if (open != null
        && sent.isEmpty()
        && nowNanos - open.startedNanos >= limits.maxAge().toNanos()) {
      send();
    }
  }

  Stream<EarlyFlush.Candidate<InsertQueue>> candidate(long nowMillis) {
    return open == null || !sent.isEmpty()
        ? Stream.empty()
        : Stream.of(open.asCandidate(this, nowMillis));
  }

  void send() {
    InsertBatch full = open;
    open = null;
    if (full != null && full.block.rows() > 0) {
      CompletableFuture<?> previous =
          sent.isEmpty() ? CompletableFuture.completedFuture(null) : sent.getLast().outcome;
      sent.add(new Sent(full.shares, inserter.send(full, previous)));
    }
  }

  /** Takes note of the inserts that have ended. Not for the middle of a row. */
  void settle(long nowMillis) {
    while (!sent.isEmpty() && sent.getFirst().outcome.isDone()) {
      try {
        Threads.await(sent.getFirst().outcome);
      } catch (Inserter.Refusal refusal) {
        keep(refusal, nowMillis);
        return;
      }
      sent.remove().shares.forEach((target, share) -> target.stored(share.last));
      if (refused != null) {
        inserter.release(refused);
        refused = null;
        resume();
      }
      if (!held) {
        reporter.release(scope);
      }
    }
  }

  private void keep(Inserter.Refusal refusal, long nowMillis) {
    if (refused != null || inserter.reserve(refusal.batch)) {
      refused = refusal.batch;
      sent.remove().shares.forEach((target, share) -> target.refusedFrom(share.firstOffset));
    }
    if (open != null) {
      sent.add(new Sent(open.shares, CompletableFuture.completedFuture(null)));
      open = null;
    }
    sent.forEach(
        dropped -> dropped.shares.forEach((target, share) -> leave(target, share.firstOffset)));
    sent.clear();
    hold(String.valueOf(refusal.getMessage()), nowMillis);
  }

  /** Takes no more rows until it is time for another attempt. */
  void hold(String why, long nowMillis) {
    send();
    held = true;
    backoff().taken(nowMillis);
    reporter.hold(
        scope,
        collections,
        why + " The table's changes wait in Kafka, and it catches up once that is mended.");
  }

  void leave(TableTarget target, long offset) {
    target.leaveAt(offset);
    left.add(target);
  }

  void retryIfDue(long nowMillis) {
    if (held && sent.isEmpty() && backoff().isDue(nowMillis)) {
      if (refused == null) {
        resume();
      } else {
        sent.add(new Sent(refused.shares, inserter.retry(refused)));
      }
    }
  }

  private Backoff backoff() {
    return refused == null ? rereads : attempts;
  }

  private void resume() {
    held = false;
    left.forEach(TableTarget::fallBehind);
    left.clear();
  }
}
