package io.millrace.load.sink;

import org.apache.kafka.clients.consumer.ConsumerRecord;

/** What a reader hands to the writer that it is chained to. It is never serialized. */
public final class RoutedRecord {
  final ConsumerRecord<byte[], byte[]> record;
  final PartitionRoute route;

  /** Which of the route's tables it is for. */
  final TableTarget.State takers;

  public RoutedRecord(
      ConsumerRecord<byte[], byte[]> record, PartitionRoute route, TableTarget.State takers) {
    this.takers = takers;
    this.record = record;
    this.route = route;
  }
}
