package io.millrace.capture.sink;

import io.millrace.capture.change.ChangeBatch;
import io.millrace.capture.lease.Owner;
import io.millrace.runtime.config.KafkaSettings;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.kafka.KafkaClients;
import io.millrace.runtime.kafka.TopicNames;
import io.millrace.runtime.retry.RestartException;
import io.millrace.runtime.retry.Retrier;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/**
 * One subtask's producer. Records and the progress that they make are committed together, before
 * the checkpoint, so a transaction that is lost or has expired is simply read again. Without
 * transactions, progress is written once its records are acknowledged.
 */
final class BatchProducer implements AutoCloseable {
  /** The producer's own limit has to admit the largest record, and a slow broker would fill it. */
  private static final long MAX_UNFLUSHED_BYTES = 16 << 20;

  private final ControlTopic control;
  private final Retrier retrier;
  private final Producer<byte[], byte[]> producer;
  private final boolean transactional;
  private final Map<String, ChangeBatch.ControlEntry<?>> entries = new LinkedHashMap<>();
  private volatile @Nullable Exception failure;
  private boolean open;
  private long unflushedBytes;

  private final AckedOffsets acked;
  private final MetadataPrefetcher metadata = new MetadataPrefetcher();
  private final Callback callback = this::answered;

  BatchProducer(
      Pipeline pipeline, ControlTopic control, Retrier retrier, int subtask, String term) {
    this.control = control;
    this.retrier = retrier;
    KafkaSettings kafka = pipeline.kafka();
    transactional = kafka.delivery() == KafkaSettings.Delivery.EXACTLY_ONCE;
    Map<String, Object> tuning = new HashMap<>();
    tuning.put("batch.size", 128 << 10);
    tuning.put("linger.ms", transactional ? 100 : 5);
    if (transactional) {
      tuning.put("transactional.id", TopicNames.transactionalId(pipeline.name(), subtask));
      tuning.put("transaction.timeout.ms", (int) pipeline.job().transactionTimeout().toMillis());
    }
    requireTerm(term);
    acked = new AckedOffsets(control, subtask);
    producer = KafkaClients.producer(KafkaClients.producerProperties(kafka, tuning));
    try {
      if (transactional) {
        producer.initTransactions();
        // A successor that starts from here on fences this producer. An earlier one shows now.
        requireTerm(term);
      }
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  void send(ChangeBatch batch, List<ProducerRecord<byte[], byte[]>> records) {
    List<ChangeBatch.ControlEntry<?>> progress = batch.entries();
    batch.changes().keySet().forEach(acked::expect);
    if (records.isEmpty() && progress.isEmpty()) {
      return;
    }
    if (batch.changes().size() > MetadataPrefetcher.FEW_TOPICS) {
      retrier.runOnce(KafkaClients.SERVER, () -> metadata.prefetch(producer, records));
    }
    if (transactional && !open) {
      producer.beginTransaction();
    }
    open = true;
    retrier.runOnce(KafkaClients.SERVER, () -> records.forEach(this::send));
    progress.forEach(entry -> entries.put(entry.key(), entry));
  }

  void commit() {
    if (open) {
      retrier.runOnce(KafkaClients.SERVER, this::commitWithProgress);
      entries.clear();
      open = false;
      unflushedBytes = 0;
    }
  }

  private void commitWithProgress() {
    flush();
    acked.takeEntries().forEach(entry -> entries.put(entry.key(), entry));
    entries.values().forEach(entry -> send(entry.toRecord(control)));
    if (transactional) {
      producer.commitTransaction();
    } else {
      flush();
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The callback keeps the failure.
  private void send(ProducerRecord<byte[], byte[]> record) {
    throwFailure();
    producer.send(record, callback);
    unflushedBytes += record.value() == null ? 0 : record.value().length;
    if (unflushedBytes > MAX_UNFLUSHED_BYTES) {
      flush();
    }
  }

  private void flush() {
    producer.flush();
    unflushedBytes = 0;
    throwFailure();
  }

  private void answered(RecordMetadata record, @Nullable Exception exception) {
    if (exception == null) {
      acked.add(record);
    } else if (failure == null) {
      failure = exception;
    }
  }

  private void throwFailure() {
    acked.requireNoRollback();
    if (failure != null) {
      throw new KafkaException("Kafka did not take a record", failure);
    }
  }

  private void requireTerm(String term) {
    if (Owner.of(control.refresh()).filter(o -> o.term().equals(term)).isEmpty()) {
      throw new RestartException("Another start of capture has claimed the pipeline.");
    }
  }

  /** An open transaction is left for the next start to abort, or for the broker. */
  @Override
  public void close() {
    metadata.close();
    producer.close(Duration.ZERO);
  }
}
