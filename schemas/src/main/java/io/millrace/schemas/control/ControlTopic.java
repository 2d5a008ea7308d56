package io.millrace.schemas.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.schemas.Json;
import io.millrace.schemas.Patience;
import io.millrace.schemas.Restart;
import io.millrace.schemas.kafka.KafkaClients;
import io.millrace.schemas.kafka.LastRecord;
import io.millrace.schemas.kafka.Offsets;
import io.millrace.schemas.kafka.TopicMaker;
import io.millrace.schemas.kafka.TopicNames;
import io.millrace.schemas.pipeline.Pipeline;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.jspecify.annotations.Nullable;

/** A pipeline's control topic as a map, as of the last {@link #refresh}. Thread-safe. */
public final class ControlTopic implements AutoCloseable {

  private static final Duration READ_TIMEOUT = Duration.ofSeconds(8);

  /** Kafka cannot be restored in less time, so a view that is newer need not look for that. */
  private static final Duration FRESH = Duration.ofSeconds(2);

  /** Small segments, since only closed ones are compacted and every reader reads it all. */
  private static final Map<String, String> CONFIG =
      Map.of(
          "cleanup.policy", "compact",
          "segment.bytes", Integer.toString(4 << 20),
          "segment.ms", "600000",
          "min.cleanable.dirty.ratio", "0.1",
          "min.compaction.lag.ms", "0",
          "max.message.bytes", Integer.toString(4 << 20));

  private final Pipeline pipeline;
  private final Patience patience;
  private final String isolation;
  private final TopicPartition partition;
  private final Admin admin;
  private final Object producerLock = new Object();
  private volatile ConcurrentSkipListMap<String, byte[]> values = new ConcurrentSkipListMap<>();
  private volatile @Nullable Uuid topicId;
  private @Nullable Consumer<byte[], byte[]> consumer;
  private volatile @Nullable Producer<byte[], byte[]> producer;
  private @Nullable LastRecord last;
  private long readAtNanos;
  private volatile boolean wentBack;

  private ControlTopic(Pipeline pipeline, Patience patience, String isolation) {
    this.pipeline = pipeline;
    this.patience = patience;
    this.isolation = isolation;
    partition = new TopicPartition(TopicNames.control(pipeline.name()), 0);
    admin = patience.call(KafkaClients.SERVER, () -> KafkaClients.admin(pipeline.kafka()));
  }

  /** A view that a transaction left open by a killed capture job does not hold up. */
  public static ControlTopic latest(Pipeline pipeline, Patience patience) {
    return new ControlTopic(pipeline, patience, "read_uncommitted");
  }

  /** A view for the entries that capture writes in its transactions. */
  public static ControlTopic committed(Pipeline pipeline, Patience patience) {
    return new ControlTopic(pipeline, patience, "read_committed");
  }

  /** The settings of a control topic. */
  public static Map<String, String> config() {
    return CONFIG;
  }

  public Admin admin() {
    return admin;
  }

  public void create() {
    patience.run(
        KafkaClients.SERVER,
        () -> TopicMaker.ensure(admin, List.of(partition.topic()), 1, CONFIG, topic -> true));
    refresh();
  }

  public boolean exists() {
    return topicId != null;
  }

  /**
   * Throws if the topic has lost something that this view has read. Kafka may then have been
   * restored, and every client from before has leader epochs and producer ids that no longer hold.
   */
  public void requireOnward() {
    if (wentBack) {
      throw new Restart("The topic " + partition.topic() + " was deleted, or has gone back.");
    }
  }

  /** Reads all that has been written so far. */
  public ControlTopic refresh() {
    patience.run(KafkaClients.SERVER, this::readToEnd);
    return this;
  }

  public <T> Optional<T> get(Entries<T> entries, Object name) {
    return Optional.ofNullable(values.get(entries.key(name))).map(json -> parse(entries, json));
  }

  /** Every entry of a sort, by name. */
  public <T> Map<String, T> all(Entries<T> entries) {
    String prefix = entries.key("");
    Map<String, T> found = new TreeMap<>();
    values
        .subMap(prefix, prefix + Character.MAX_VALUE)
        .forEach((key, json) -> found.put(key.substring(prefix.length()), parse(entries, json)));
    return found;
  }

  public <T> void put(Entries<T> entries, Object name, T value) {
    putAll(entries, Map.of(name, value));
  }

  /** Returns once Kafka has the entries, and this view shows them. */
  public <T> void putAll(Entries<T> entries, Map<?, T> byName) {
    if (byName.isEmpty()) {
      return;
    }
    patience.run(
        KafkaClients.SERVER,
        () -> {
          List<Future<RecordMetadata>> sent = new ArrayList<>();
          byName.forEach((name, value) -> sent.add(producer().send(record(entries, name, value))));
          for (Future<RecordMetadata> future : sent) {
            future.get();
          }
        });
    refresh();
  }

  /** Sends an entry once. It does not make the topic, as a broker might for any producer. */
  <T> void offer(Entries<T> entries, Object name, T value)
      throws ExecutionException, InterruptedException {
    if (!KafkaClients.describe(admin, List.of(partition.topic())).isEmpty()) {
      producer().send(record(entries, name, value)).get();
    }
  }

  /** An entry as a record, for a producer that writes it in its own transaction. */
  public <T> ProducerRecord<byte[], byte[]> record(Entries<T> entries, Object name, T value) {
    return new ProducerRecord<>(
        partition.topic(), 0, entries.key(name).getBytes(UTF_8), Json.write(value).getBytes(UTF_8));
  }

  private static <T> T parse(Entries<T> entries, byte[] json) {
    return Json.read(new String(json, UTF_8), entries.type());
  }

  private Producer<byte[], byte[]> producer() {
    synchronized (producerLock) {
      if (producer == null) {
        Map<String, Object> tuning =
            Map.of(
                "max.block.ms", "8000",
                "request.timeout.ms", "8000",
                "delivery.timeout.ms", "10000");
        Map<String, Object> properties = KafkaClients.producerProperties(pipeline.kafka(), tuning);
        properties.putAll(tuning);
        properties.put("linger.ms", "0");
        producer = KafkaClients.producer(properties);
      }
      return producer;
    }
  }

  private synchronized void readToEnd() throws ExecutionException, InterruptedException {
    long startNanos = System.nanoTime();
    TopicDescription topic =
        KafkaClients.describe(admin, List.of(partition.topic())).get(partition.topic());
    if (topic == null) {
      forget();
      values = new ConcurrentSkipListMap<>();
      return;
    }
    // The admin client's end is past any open transaction, whatever this view's isolation.
    long end = Offsets.ends(admin, List.of(partition)).getOrDefault(partition, 0L);
    try {
      if (!topic.topicId().equals(topicId) || !readOn(values, end)) {
        forget();
        var read = new ConcurrentSkipListMap<String, byte[]>();
        if (!readOn(read, end)) {
          throw new IllegalStateException(partition.topic() + " has gone back while it was read");
        }
        values = read;
        topicId = topic.topicId();
      }
    } catch (RuntimeException e) {
      // A client never accepts a leader epoch below one that it has seen, as after a restore.
      closeConsumer();
      throw e;
    }
    readAtNanos = startNanos;
  }

  private void forget() {
    if (topicId != null) {
      wentBack = true;
      closeProducer();
    }
    closeConsumer();
    topicId = null;
    last = null;
  }

  private Consumer<byte[], byte[]> consumer() {
    if (consumer == null) {
      Map<String, Object> properties = KafkaClients.consumerProperties(pipeline.kafka(), Map.of());
      properties.putAll(Map.of("isolation.level", isolation, "fetch.max.wait.ms", "5"));
      consumer = KafkaClients.consumer(properties);
      consumer.assign(List.of(partition));
    }
    return consumer;
  }

  /** Returns false if the topic no longer has the last record that was read. */
  private boolean readOn(Map<String, byte[]> into, long end) {
    boolean fresh = consumer != null && System.nanoTime() - readAtNanos < FRESH.toNanos();
    Consumer<byte[], byte[]> from = consumer();
    LastRecord expected = null;
    if (last != null && (end <= last.offset() || !fresh)) {
      expected = last;
      from.seek(partition, expected.offset());
    }
    long deadline = System.nanoTime() + READ_TIMEOUT.toNanos();
    while (from.position(partition, READ_TIMEOUT) < end) {
      if (System.nanoTime() > deadline) {
        throw new IllegalStateException(partition.topic() + " cannot be read to its end");
      }
      for (ConsumerRecord<byte[], byte[]> record : from.poll(Duration.ofMillis(20))) {
        deadline = System.nanoTime() + READ_TIMEOUT.toNanos();
        LastRecord next = LastRecord.of(record);
        if (expected == null
            ? last != null && next.offset() <= last.offset()
            : !next.equals(expected)) {
          return false;
        }
        expected = null;
        last = next;
        if (record.key() != null) {
          into.compute(new String(record.key(), UTF_8), (key, old) -> record.value());
        }
      }
    }
    return expected == null;
  }

  private void closeProducer() {
    synchronized (producerLock) {
      if (producer != null) {
        producer.close(Duration.ZERO);
        producer = null;
      }
    }
  }

  private synchronized void closeConsumer() {
    if (consumer != null) {
      consumer.close(Duration.ZERO);
      consumer = null;
    }
  }

  @Override
  public void close() {
    admin.close(Duration.ZERO);
    closeProducer();
    closeConsumer();
  }
}
