package io.millrace.load.sink;

import org.apache.kafka.clients.consumer.ConsumerRecord;

/** What a reader hands to the writer that it is chained to. It is never serialized. */
public final class Delivery {
  final ConsumerRecord<byte[], byte[]> record;
  final Feed feed;

  public Delivery(ConsumerRecord<byte[], byte[]> record, Feed feed) {
    this.record = record;
    this.feed = feed;
  }
}
