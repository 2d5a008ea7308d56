package io.millrace.load.source;

import io.millrace.load.clickhouse.ClickHouseProcess;
import io.millrace.load.sink.PartitionRoute;
import io.millrace.load.sink.RoutedRecord;
import io.millrace.load.sink.TableTarget;
import io.millrace.load.table.TopicReady;
import io.millrace.runtime.kafka.LastRecord;
import io.millrace.runtime.retry.RestartException;
import java.util.Optional;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplitState;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** A split that is being read. It notices a partition whose offsets have been used again. */
final class PartitionState extends KafkaPartitionSplitState {
  /** Less than a receipt is kept for. */
  private static final long AUDIT_EVERY_MILLIS = Receipts.SETTLE_MILLIS * 3 / 4;

  private final TopicReady ready;
  private final PartitionRoute route;
  private final RestoreChecks checks;
  private LoadSplit split;

  /** The last record of an earlier attempt, until reading has come to its offset. */
  private @Nullable LastRecord expected;

  private long timestampMillis;
  private boolean hasRead;
  private long auditedAtMillis;
  private long busySinceMillis;

  PartitionState(LoadSplit split, TopicReady ready, RestoreChecks checks, long nowMillis) {
    super(split);
    auditedAtMillis = nowMillis;
    this.split = split;
    this.ready = ready;
    this.checks = checks;
    route = split.stored.bookmark().route(ready);
    expected = split.stored.bookmark().last();
  }

  PartitionRoute route() {
    return route;
  }

  RoutedRecord deliver(ConsumerRecord<byte[], byte[]> record) {
    // A consumer that finds itself past the end starts again from the beginning.
    boolean wentBack = record.offset() < getCurrentOffset();
    if (expected != null && record.offset() >= expected.offset()) {
      wentBack |=
          record.offset() == expected.offset()
              ? !expected.equals(LastRecord.of(record))
              : !checks.mayBeCompacted(ready.topic(), expected);
      expected = null;
    }
    if (wentBack) {
      checks.topicWentBack(ready.topic());
    }
    setCurrentOffset(record.offset() + 1);
    timestampMillis = record.timestamp();
    hasRead = true;
    return new RoutedRecord(record, route, TableTarget.State.FOLLOWING);
  }

  /** The split for a checkpoint. The writer has stored all that was delivered. */
  LoadSplit checkpoint(long nowMillis) {
    // Receipts are looked up before the oldest is replaced. For a lone row, once is enough.
    if (!isBusy()) {
      busySinceMillis = nowMillis;
    } else if (nowMillis - busySinceMillis >= AUDIT_EVERY_MILLIS) {
      auditIfDue(nowMillis);
    }
    LastRecord last =
        expected != null || !hasRead
            ? expected
            : new LastRecord(getCurrentOffset() - 1, timestampMillis);
    Bookmark before = split.stored.bookmark();
    split = split.with(before.advancedTo(getCurrentOffset(), last, route, nowMillis));
    return split;
  }

  private boolean isBusy() {
    return split.stored.bookmark().hasUnsettledRows(ready);
  }

  long auditedAtMillis() {
    return auditedAtMillis;
  }

  /** Throws if a table has lost rows, as when a backup is restored into it with no restart. */
  void auditIfDue(long nowMillis) {
    if (nowMillis - auditedAtMillis >= AUDIT_EVERY_MILLIS) {
      auditedAtMillis = nowMillis;
      if (!split.stored.bookmark().holds(ready, checks.trust(ready))) {
        throw new RestartException("A table of " + ready.topic().namespace() + " has gone back.");
      }
    }
  }

  /** The server that has to be running still for the last checkpoint's receipts to hold. */
  Optional<ClickHouseProcess> unconfirmedServer() {
    return Optional.ofNullable(ready.server()).filter(unused -> isBusy());
  }
}
