package io.millrace.load.source;

import io.millrace.load.clickhouse.ServerRun;
import io.millrace.load.sink.Delivery;
import io.millrace.load.sink.Feed;
import io.millrace.schemas.Restart;
import io.millrace.schemas.kafka.LastRecord;
import java.util.Optional;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplitState;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** A split that is being read. It notices a partition whose offsets have been used again. */
final class PartitionState extends KafkaPartitionSplitState {
  /** Less than a receipt is kept for. */
  private static final long AUDIT_EVERY_MILLIS = Receipts.SETTLE_MILLIS * 3 / 4;

  private final Opening opening;
  private final Feed feed;
  private final RestoreChecks checks;
  private LoadSplit split;

  /** The last record of an earlier attempt, until reading has come to its offset. */
  private @Nullable LastRecord expected;

  private long timestampMillis;
  private boolean hasRead;
  private long auditedAtMillis = System.currentTimeMillis();

  PartitionState(LoadSplit split, Opening opening, RestoreChecks checks) {
    super(split);
    this.split = split;
    this.opening = opening;
    this.checks = checks;
    feed = split.stored.bookmark().feed(opening);
    expected = split.stored.bookmark().last();
  }

  Delivery deliver(ConsumerRecord<byte[], byte[]> record) {
    // A consumer that finds itself past the end starts again from the beginning.
    boolean wentBack = record.offset() < getCurrentOffset();
    if (expected != null && record.offset() >= expected.offset()) {
      wentBack |=
          record.offset() == expected.offset()
              ? !expected.equals(LastRecord.of(record))
              : !checks.mayBeCompacted(opening.topic(), expected);
      expected = null;
    }
    if (wentBack) {
      checks.topicWentBack(opening.topic());
    }
    setCurrentOffset(record.offset() + 1);
    timestampMillis = record.timestamp();
    hasRead = true;
    return new Delivery(record, feed);
  }

  /** The split for a checkpoint. The writer has stored all that was delivered. */
  LoadSplit checkpoint(long nowMillis) {
    LastRecord last =
        expected != null || !hasRead
            ? expected
            : new LastRecord(getCurrentOffset() - 1, timestampMillis);
    Bookmark before = split.stored.bookmark();
    split = split.with(before.advancedTo(getCurrentOffset(), last, feed, nowMillis));
    return split;
  }

  boolean isBusy() {
    return split.stored.bookmark().hasUnsettledRows();
  }

  long auditedAtMillis() {
    return auditedAtMillis;
  }

  /** Throws if a table has lost rows, as when a backup is restored into it with no restart. */
  void auditIfDue(long nowMillis) {
    if (nowMillis - auditedAtMillis >= AUDIT_EVERY_MILLIS) {
      auditedAtMillis = nowMillis;
      if (!split.stored.bookmark().holds(opening, checks.trust(opening))) {
        throw new Restart("A table of " + opening.topic().namespace() + " has gone back.");
      }
    }
  }

  /** The server that has to be running still for the last checkpoint's receipts to hold. */
  Optional<ServerRun> unconfirmedServer() {
    return Optional.ofNullable(opening.server()).filter(unused -> isBusy());
  }
}
