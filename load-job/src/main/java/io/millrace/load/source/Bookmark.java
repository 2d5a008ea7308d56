package io.millrace.load.source;

import static java.util.Objects.requireNonNull;

import io.millrace.load.clickhouse.ClickHouseProcess;
import io.millrace.load.sink.PartitionRoute;
import io.millrace.load.sink.TableTarget;
import io.millrace.load.table.TopicReady;
import io.millrace.runtime.kafka.LastRecord;
import io.millrace.runtime.kafka.TopicEntry;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How far each table has been loaded from one partition. It is stored in checkpoints.
 *
 * @param topicId the topic's {@link TopicEntry#logId}, since offsets mean nothing under another
 * @param marks by routed name
 * @param last the last record that was read
 */
record Bookmark(String topicId, Map<String, Mark> marks, @Nullable LastRecord last) {
  /** Enough to pass the markers of a few transactions. */
  private static final int OFFSETS_TO_FIND_A_ROW = 16;

  /**
   * A table that is further behind than this catches up by itself, so that the others need not
   * wait.
   */
  private static final int OFFSETS_TO_WAIT_FOR = 10_000;

  /** The next offset that one incarnation of a table needs. Format 1 has no receipts. */
  record Mark(String token, long offset, @Nullable Receipts receipts) {

    /** The mark for a table as it is now. */
    private Mark reconcile(
        TopicReady.Target target,
        long filled,
        @Nullable ClickHouseProcess server,
        Trust trust,
        long nowMillis) {
      String tableId = target.rows().tableId();
      Receipts had = receipts == null ? Receipts.none(server, tableId) : receipts;
      if (token.equals(target.token())) {
        long trusted = trust.offsetOf(target, had, offset);
        return new Mark(target.token(), trusted, had.upTo(trusted, server, tableId));
      }
      // Load does not skip ahead to where a replay ended, since materialized views saw none of the
      // replay's rows. A server that has restarted since may have lost some of them.
      long from = had.hasRestarted(server) ? 0 : Math.min(offset, filled);
      return new Mark(
          target.token(),
          from,
          had.upTo(from, server, tableId).refilled(server, tableId, nowMillis));
    }

    private boolean lacksAReceipt() {
      return offset > 0 && (receipts == null || receipts.latest() == null);
    }

    /** Whether the tombstones since that offset may have expired, for all that is known. */
    private boolean isFarAheadOf(long from) {
      return from == 0 ? offset > 0 : receipts != null && from < receipts.settledOffset();
    }
  }

  /** Says how much of what a table was given it still has. */
  interface Trust {
    long offsetOf(TopicReady.Target target, Receipts receipts, long loaded);
  }

  /** The bookmark for the tables as they are now. */
  Bookmark reconcile(TopicReady ready, int partition, Trust trust, long nowMillis) {
    Map<String, Mark> now = new LinkedHashMap<>();

    for (TopicReady.Target target : ready.targets()) {
      ClickHouseProcess server = target.rows().tableId().isEmpty() ? null : ready.server();
      long filled = target.filled().getOrDefault(partition, 0L);
      Mark old = marks.get(target.name());
      Mark mark =
          old == null
              ? new Mark(target.token(), filled, Receipts.none(server, target.rows().tableId()))
              : old.reconcile(target, filled, server, trust, nowMillis);
      now.put(target.name(), mark);
    }
    marks.forEach(
        (name, mark) -> {
          if (ready.waiting().contains(name)) {
            now.put(name, mark);
          }
        });
    return new Bookmark(topicId, now, last);
  }

  /**
   * Whether some table has gone back so far, to come to the other bookmark, that it needs a sweep.
   */
  boolean isFarAheadOf(Bookmark other) {
    return other.marks.entrySet().stream()
        .anyMatch(
            now ->
                Optional.ofNullable(marks.get(now.getKey()))
                    .filter(it -> it.isFarAheadOf(now.getValue().offset))
                    .isPresent());
  }

  /** Whether each table still has what it was given. */
  boolean holds(TopicReady ready, Trust trust) {
    return ready.targets().stream()
        .allMatch(
            target -> {
              Mark mark = requireNonNull(marks.get(target.name()));
              return trust.offsetOf(target, requireNonNull(mark.receipts), mark.offset)
                  == mark.offset;
            });
  }

  /**
   * The bookmark after a flush, once reading has come to an offset. It takes the route's last rows.
   */
  Bookmark advancedTo(
      long offset, @Nullable LastRecord read, PartitionRoute route, long nowMillis) {
    Map<String, Mark> advanced = new LinkedHashMap<>(marks);
    for (TableTarget target : route.targets()) {
      String name = target.destination().name().toString();
      Mark mark = requireNonNull(marks.get(name));
      Receipts had = requireNonNull(mark.receipts).at(nowMillis);
      long loaded = Math.max(mark.offset, target.loadedUpTo(offset));
      Receipts receipts =
          target
              .takeLastRow()
              .map(
                  row -> had.with(new Receipts.Receipt(row.id(), row.version(), loaded, nowMillis)))
              .orElse(had);
      advanced.put(name, new Mark(mark.token, loaded, receipts));
    }
    return new Bookmark(topicId, advanced, read);
  }

  boolean hasUnsettledRows(TopicReady ready) {
    return marksOf(ready).anyMatch(it -> it.receipts != null && it.receipts.hasUnsettled());
  }

  /** The next offset of the table that is furthest behind. */
  long start() {
    return marks.values().stream().mapToLong(Mark::offset).min().orElse(0);
  }

  /**
   * Where reading starts so as to meet the last record again, and a row for each table that has no
   * receipt.
   */
  long firstNeeded(TopicReady ready) {
    long least = leastFollowing(ready);
    long first =
        marksOf(ready)
            .filter(it -> it.offset >= least)
            .mapToLong(it -> it.offset - (it.lacksAReceipt() ? OFFSETS_TO_FIND_A_ROW : 0))
            .min()
            .orElse(0);
    return last == null ? first : Math.min(first, last.offset());
  }

  private long leastFollowing(TopicReady ready) {
    return marksOf(ready).mapToLong(Mark::offset).max().orElse(0) - OFFSETS_TO_WAIT_FOR;
  }

  private Stream<Mark> marksOf(TopicReady ready) {
    return ready.targets().stream().map(target -> requireNonNull(marks.get(target.name())));
  }

  /** The offset after the last record that has been read. */
  long end() {
    return last != null
        ? last.offset() + 1
        : marks.values().stream().mapToLong(Mark::offset).max().orElse(0);
  }

  PartitionRoute route(TopicReady ready) {
    return new PartitionRoute(
        ready.topic(),
        ready.targets().stream()
            .map(
                target -> {
                  Mark mark = requireNonNull(marks.get(target.name()));
                  var made =
                      new TableTarget(
                          target.destination(),
                          target.rows().storage(),
                          target.token(),
                          mark.offset,
                          mark.lacksAReceipt());
                  if (mark.offset < leastFollowing(ready)) {
                    made.fallBehind();
                  }
                  return made;
                })
            .toList());
  }
}
