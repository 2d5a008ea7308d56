package io.millrace.capture.sink;

import io.millrace.runtime.retry.Threads;
import java.util.List;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * Has a producer learn of many topics at once. By itself it waits for each one's metadata in turn,
 * at its first record and after five idle minutes, so a batch for thousands of topics would outlast
 * its transaction at every attempt.
 */
final class MetadataPrefetcher implements AutoCloseable {
  /** For no more than these, it is not worth the threads. */
  static final int FEW_TOPICS = 8;

  /** The producer asks in one request for all the topics that some thread is waiting for. */
  private static final int THREADS = 64;

  private final ThreadPoolExecutor threads =
      new ThreadPoolExecutor(
          THREADS,
          THREADS,
          10,
          TimeUnit.SECONDS,
          new LinkedBlockingQueue<>(),
          Threads.daemons("metadata"));

  MetadataPrefetcher() {
    threads.allowCoreThreadTimeOut(true);
  }

  void prefetch(Producer<byte[], byte[]> producer, List<ProducerRecord<byte[], byte[]>> records) {
    records.stream()
        .map(ProducerRecord::topic)
        .distinct()
        .map(it -> threads.submit(() -> producer.partitionsFor(it)))
        .toList()
        .forEach(Threads::await);
  }

  @Override
  public void close() {
    threads.shutdownNow();
  }
}
