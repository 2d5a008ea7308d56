package io.millrace.runtime.control;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;

import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.kafka.Brokers;
import io.millrace.runtime.kafka.KafkaClients;
import io.millrace.runtime.kafka.LastRecord;
import io.millrace.runtime.kafka.Offsets;
import io.millrace.runtime.kafka.TopicAdmin;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.kafka.TopicNames;
import io.millrace.runtime.retry.RestartException;
import io.millrace.runtime.retry.Retrier;
import io.millrace.runtime.retry.Timer;
import io.millrace.runtime.retry.UnavailableException;
import io.millrace.schemas.Json;
import io.millrace.schemas.names.Namespace;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.stream.Stream;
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

  /**
   * Every reader reads it all. So segments are small, since only closed ones are compacted, and the
   * markers of transactions go soon.
   */
  private static final Map<String, String> CONFIG =
      Map.of(
          "cleanup.policy",
          "compact",
          "segment.bytes",
          Integer.toString(4 << 20),
          "segment.ms",
          "600000",
          "min.cleanable.dirty.ratio",
          "0.1",
          "min.compaction.lag.ms",
          "0",
          "delete.retention.ms",
          "600000",
          "max.message.bytes",
          Integer.toString(4 << 20));

  private final Pipeline pipeline;
  private final Retrier retrier;
  private final String isolation;
  private final TopicPartition partition;
  private final Brokers brokers;
  private final Object producerLock = new Object();
  private volatile ConcurrentSkipListMap<String, Stored> values = new ConcurrentSkipListMap<>();
  private volatile @Nullable Uuid topicId;
  private @Nullable Consumer<byte[], byte[]> consumer;
  private volatile @Nullable Producer<byte[], byte[]> producer;
  private @Nullable LastRecord last;
  private long readAtNanos;
  private volatile long endOffset;

  /** Present once the topic has lost something: each collection's generation until then. */
  private volatile @Nullable Map<Namespace, Integer> beforeRollback;

  /** An entry's JSON, until it is first asked for. */
  private static final class Stored {
    private Object value;

    Stored(byte[] json) {
      value = json;
    }

    synchronized <T> T as(Entries<T> entries) {
      if (value instanceof byte[] json) {
        value = Json.read(new String(json, UTF_8), entries.type());
      }
      return entries.type().cast(value);
    }
  }

  private ControlTopic(Pipeline pipeline, Retrier retrier, String isolation) {
    this.pipeline = pipeline;
    this.retrier = retrier;
    this.isolation = isolation;
    partition = new TopicPartition(TopicNames.control(pipeline.name()), 0);
    brokers = new Brokers(pipeline.kafka(), retrier);
  }

  /** A view that a transaction left open by a killed capture job does not hold up. */
  public static ControlTopic latest(Pipeline pipeline, Retrier retrier) {
    return new ControlTopic(pipeline, retrier, "read_uncommitted");
  }

  /** A view for the entries that capture writes in its transactions. */
  public static ControlTopic committed(Pipeline pipeline, Retrier retrier) {
    return new ControlTopic(pipeline, retrier, "read_committed");
  }

  /** Opens a {@link #committed} view of the same topic, for the caller to close. */
  public ControlTopic openCommitted() {
    return committed(pipeline, retrier);
  }

  /** The settings of a control topic. */
  public static Map<String, String> config() {
    return CONFIG;
  }

  /** Its connection, which others may share until this is closed. */
  public Brokers brokers() {
    return brokers;
  }

  public TopicCatalog topics() {
    return new TopicCatalog(pipeline.name(), this);
  }

  /** Makes and configures this pipeline's topics. */
  public TopicAdmin topicAdmin(Admin admin) {
    return new TopicAdmin(admin, pipeline);
  }

  public void create() {
    brokers.call(admin -> topicAdmin(admin).require(partition.topic(), CONFIG, true));
    refresh();
  }

  /**
   * Throws if the topic has lost something that this view has read. Kafka may then have been
   * restored, and every client from before has leader epochs and producer ids that no longer hold.
   * Every generation is spent first, since no checkpoint tells what was written and loaded last.
   */
  public void requireNoRollback() {
    Map<Namespace, Integer> generations = beforeRollback;
    if (generations != null) {
      if (refresh().topics().hasAny()) {
        topics().spend(generations);
      }
      throw new RestartException(
          "The topic " + partition.topic() + " was deleted, or has gone back.");
    }
  }

  /** The topic's end offset at the last refresh. */
  public long end() {
    return endOffset;
  }

  /** Reads all that has been written so far. */
  public ControlTopic refresh() {
    return brokers.call(this::readToEnd);
  }

  public <T> Optional<T> get(Entries<T> entries, Object name) {
    return Optional.ofNullable(values.get(entries.key(name))).map(it -> it.as(entries));
  }

  /** Every entry of a sort, by name. */
  public <T> Map<String, T> all(Entries<T> entries) {
    return all(entries, "");
  }

  /** Those whose names start so, by the rest of their names. */
  public <T> Map<String, T> all(Entries<T> entries, String start) {
    String prefix = entries.key(start);
    Map<String, T> found = new TreeMap<>();
    values
        .subMap(prefix, prefix + Character.MAX_VALUE)
        .forEach((key, it) -> found.put(key.substring(prefix.length()), it.as(entries)));
    return found;
  }

  /** Every entry of a sort, which costs less without the names. */
  public <T> Stream<T> values(Entries<T> entries) {
    String prefix = entries.key("");
    return values.subMap(prefix, prefix + Character.MAX_VALUE).values().stream()
        .map(it -> it.as(entries));
  }

  /** The key of each entry, of whatever sort. */
  public Set<String> keys() {
    return Set.copyOf(values.keySet());
  }

  public <T> void put(Entries<T> entries, Object name, T value) {
    putAll(entries, Map.of(name, value));
  }

  /** Returns once Kafka has the entries, and this view shows them. */
  public <T> void putAll(Entries<T> entries, Map<?, T> byName) {
    write(
        byName.entrySet().stream().map(it -> record(entries, it.getKey(), it.getValue())).toList());
  }

  /** Returns once the entries of these {@linkplain Entries#key keys} have gone. */
  public void remove(Collection<String> keys) {
    write(keys.stream().map(key -> record(key, null)).toList());
  }

  private void write(List<ProducerRecord<byte[], byte[]>> records) {
    if (!records.isEmpty()) {
      retrier.run(KafkaClients.SERVER, () -> send(records));
      refresh();
    }
  }

  private void send(List<ProducerRecord<byte[], byte[]>> records)
      throws ExecutionException, InterruptedException {
    for (Future<RecordMetadata> sent : records.stream().map(producer()::send).toList()) {
      sent.get();
    }
  }

  /** Sends entries once, unless there is no topic, which a broker might make for any producer. */
  public boolean offer(List<ProducerRecord<byte[], byte[]>> records)
      throws ExecutionException, InterruptedException {
    boolean exists =
        !brokers
            .callOnce(admin -> KafkaClients.describe(admin, List.of(partition.topic())))
            .isEmpty();
    if (exists) {
      send(records);
    }
    return exists;
  }

  /** An entry as a record, for a producer that writes it in its own transaction. */
  public <T> ProducerRecord<byte[], byte[]> record(Entries<T> entries, Object name, T value) {
    return record(entries.key(name), Json.write(value).getBytes(UTF_8));
  }

  private ProducerRecord<byte[], byte[]> record(String key, byte @Nullable [] json) {
    return new ProducerRecord<>(partition.topic(), 0, key.getBytes(UTF_8), json);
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

  private synchronized ControlTopic readToEnd(Admin admin)
      throws ExecutionException, InterruptedException {
    long startNanos = System.nanoTime();
    TopicDescription topic =
        KafkaClients.describe(admin, List.of(partition.topic())).get(partition.topic());
    if (topic == null) {
      forget();
      values = new ConcurrentSkipListMap<>();
      return this;
    }
    // The admin client's end is past any open transaction, whatever this view's isolation.
    long end = Offsets.ends(admin, List.of(partition)).getOrDefault(partition, 0L);
    try {
      if (!topic.topicId().equals(topicId) || !readOn(values, end)) {
        forget();
        var read = new ConcurrentSkipListMap<String, Stored>();
        if (!readOn(read, end)) {
          throw new UnavailableException(partition.topic() + " has gone back while it was read");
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
    endOffset = end;
    return this;
  }

  private void forget() {
    if (topicId != null) {
      beforeRollback =
          values(Entries.TOPICS).collect(toMap(TopicEntry::namespace, TopicEntry::generation));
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
  private boolean readOn(Map<String, Stored> into, long end) {
    boolean fresh = consumer != null && System.nanoTime() - readAtNanos < FRESH.toNanos();
    Consumer<byte[], byte[]> from = consumer();
    LastRecord expected = null;
    if (last != null && (end <= last.offset() || !fresh)) {
      expected = last;
      from.seek(partition, expected.offset());
    }
    Timer silence = Timer.start(READ_TIMEOUT);
    for (long before = -1, at; (at = from.position(partition, READ_TIMEOUT)) < end; before = at) {
      // The markers of transactions are progress too, though they give no record.
      if (at > before) {
        silence.reset();
      } else if (silence.isExpired()) {
        throw new UnavailableException(partition.topic() + " cannot be read to its end");
      }
      for (ConsumerRecord<byte[], byte[]> record : from.poll(Duration.ofMillis(20))) {
        LastRecord next = LastRecord.of(record);
        if (expected == null
            ? last != null && next.offset() <= last.offset()
            : !next.equals(expected)) {
          return false;
        }
        expected = null;
        last = next;
        if (record.key() != null) {
          into.compute(
              new String(record.key(), UTF_8),
              (key, old) -> record.value() == null ? null : new Stored(record.value()));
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
    brokers.close();
    closeProducer();
    closeConsumer();
  }
}
