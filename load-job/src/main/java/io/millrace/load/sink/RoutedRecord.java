package io.millrace.load.sink;

import org.apache.kafka.clients.consumer.ConsumerRecord;

/** What a reader hands to the writer that it is chained to. It is never serialized. */
public final class RoutedRecord {
  final ConsumerRecord<byte[], byte[]> record;
  final PartitionRoute route;

  public RoutedRecord(ConsumerRecord<byte[], byte[]> record, PartitionRoute route) {
    this.record = record;
    this.route = route;
  }
}
