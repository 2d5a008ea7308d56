package io.millrace.capture.write;

import io.millrace.capture.Attempt;
import io.millrace.capture.read.Batch;
import io.millrace.capture.topics.Owner;
import io.millrace.schemas.Restart;
import io.millrace.schemas.kafka.KafkaClients;
import io.millrace.schemas.pipeline.KafkaSettings;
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
final class Transactions implements AutoCloseable {
  /** The producer's own limit has to admit the largest record, and a slow broker would fill it. */
  private static final long MAX_UNFLUSHED_BYTES = 16 << 20;

  private final Attempt attempt;
  private final Producer<byte[], byte[]> producer;
  private final boolean transactional;
  private final Map<String, Batch.Note<?>> notes = new LinkedHashMap<>();
  private volatile @Nullable Exception failure;
  private boolean open;
  private long unflushedBytes;

  private final Acknowledged acknowledged;
  private final Callback callback = this::answered;

  Transactions(Attempt attempt, int subtask, String term) {
    this.attempt = attempt;
    KafkaSettings kafka = attempt.pipeline().kafka();
    transactional = kafka.delivery() == KafkaSettings.Delivery.EXACTLY_ONCE;
    Map<String, Object> tuning = new HashMap<>();
    tuning.put("batch.size", 128 << 10);
    tuning.put("linger.ms", transactional ? 100 : 5);
    if (transactional) {
      tuning.put("transactional.id", Owner.transactionalId(attempt.pipeline().name(), subtask));
      tuning.put(
          "transaction.timeout.ms", (int) attempt.pipeline().job().transactionTimeout().toMillis());
    }
    requireTerm(term);
    acknowledged = new Acknowledged(attempt.control(), subtask);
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

  void send(Batch batch, List<ProducerRecord<byte[], byte[]>> records) {
    List<Batch.Note<?>> progress = batch.notes();
    batch.changes().keySet().forEach(acknowledged::expect);
    if (records.isEmpty() && progress.isEmpty()) {
      return;
    }
    if (transactional && !open) {
      producer.beginTransaction();
    }
    open = true;
    attempt.patience().watch(KafkaClients.SERVER, () -> records.forEach(this::send));
    progress.forEach(note -> notes.put(note.key(), note));
  }

  void commit() {
    if (open) {
      attempt.patience().watch(KafkaClients.SERVER, this::commitWithProgress);
      notes.clear();
      open = false;
      unflushedBytes = 0;
    }
  }

  private void commitWithProgress() {
    flush();
    acknowledged.takeNotes().forEach(note -> notes.put(note.key(), note));
    notes.values().forEach(note -> send(note.toRecord(attempt.control())));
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
      acknowledged.add(record);
    } else if (failure == null) {
      failure = exception;
    }
  }

  private void throwFailure() {
    acknowledged.requireOnward();
    if (failure != null) {
      throw new KafkaException("Kafka did not take a record", failure);
    }
  }

  private void requireTerm(String term) {
    if (Owner.of(attempt.control().refresh()).filter(o -> o.term().equals(term)).isEmpty()) {
      throw new Restart("Another start of capture has claimed the pipeline.");
    }
  }

  /** An open transaction is left for the next start to abort, or for the broker. */
  @Override
  public void close() {
    producer.close(Duration.ZERO);
  }
}
