package io.millrace.runtime.kafka;

import org.apache.kafka.clients.consumer.ConsumerRecord;

/** The last record that a reader has had of a partition. A log that has gone back lacks it. */
public record LastRecord(long offset, long timestampMillis) {
  public static LastRecord of(ConsumerRecord<?, ?> record) {
    return new LastRecord(record.offset(), record.timestamp());
  }
}
