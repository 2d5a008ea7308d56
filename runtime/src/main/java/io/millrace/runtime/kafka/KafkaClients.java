package io.millrace.runtime.kafka;

import io.millrace.runtime.config.KafkaSettings;
import io.millrace.schemas.binary.ByteSink;
import io.millrace.schemas.event.WireFormat;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.record.RecordBatch;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.utils.ByteBufferOutputStream;

/** Makes Kafka clients. The user's properties override the tuning, but never what is promised. */
public final class KafkaClients {
  public static final String SERVER = "Kafka";

  private static final Map<String, Object> COMMON =
      Map.of(
          "enable.metrics.push", "false",
          "auto.include.jmx.reporter", "false",
          "retry.backoff.ms", "20");

  private KafkaClients() {}

  public static Admin admin(KafkaSettings kafka) {
    return Admin.create(
        tuned(kafka, Map.of("request.timeout.ms", "8000", "default.api.timeout.ms", "8000")));
  }

  public static Map<String, Object> consumerProperties(
      KafkaSettings kafka, Map<String, Object> tuning) {
    Map<String, Object> properties = new HashMap<>(tuning);
    properties.putIfAbsent("receive.buffer.bytes", "-1");
    properties.putIfAbsent("max.poll.records", "4096");
    properties.putIfAbsent("fetch.max.bytes", fetchBytes(1));
    properties.putAll(tuned(kafka, properties));
    // Otherwise records of an aborted capture transaction would be read.
    properties.put("isolation.level", "read_committed");
    properties.put("auto.offset.reset", "earliest");
    properties.put("enable.auto.commit", "false");
    properties.put("allow.auto.create.topics", "false");
    return properties;
  }

  /**
   * How much a consumer may fetch at once. Kafka counts compressed bytes, which LZ4 can expand 255
   * times, and a reader holds three polls.
   *
   * @param sharers how many such consumers share this JVM's heap
   */
  public static String fetchBytes(int sharers) {
    long bytes = Runtime.getRuntime().maxMemory() / 2048 / sharers;
    return Long.toString(Math.max(64 << 10, Math.min(8 << 20, bytes)));
  }

  public static Consumer<byte[], byte[]> consumer(Map<String, Object> properties) {
    return new KafkaConsumer<>(properties, new ByteArrayDeserializer(), new ValueBytes());
  }

  public static Map<String, Object> producerProperties(
      KafkaSettings kafka, Map<String, Object> tuning) {
    Map<String, Object> properties = new HashMap<>(tuning);
    properties.put("compression.type", "lz4");
    properties.put("send.buffer.bytes", "-1");
    properties.put("max.request.size", WireFormat.MAX_UNCOMPRESSED_BYTES);
    properties.put("buffer.memory", WireFormat.MAX_UNCOMPRESSED_BYTES + (8L << 20));
    properties.putAll(tuned(kafka, properties));
    // Otherwise a retry could reorder two changes of one key.
    properties.put("enable.idempotence", "true");
    properties.put("acks", "all");
    return properties;
  }

  /** How large the bytes are once a producer has compressed them. */
  public static int compressedSize(KafkaSettings kafka, ByteSink bytes) {
    String codec = String.valueOf(producerProperties(kafka, Map.of()).get("compression.type"));
    ByteBufferOutputStream sent = new ByteBufferOutputStream(1 << 20);
    try (OutputStream compressing =
        Compression.of(codec).build().wrapForOutput(sent, RecordBatch.CURRENT_MAGIC_VALUE)) {
      bytes.writeTo(compressing);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return sent.position();
  }

  public static Producer<byte[], byte[]> producer(Map<String, Object> properties) {
    return new KafkaProducer<>(properties, new ByteArraySerializer(), new ByteArraySerializer());
  }

  /** Describes those of the topics that exist. */
  public static Map<String, TopicDescription> describe(Admin admin, Collection<String> topics)
      throws ExecutionException, InterruptedException {
    Map<String, TopicDescription> found = new HashMap<>();
    for (var topic : admin.describeTopics(topics).topicNameValues().entrySet()) {
      try {
        found.put(topic.getKey(), topic.getValue().get());
      } catch (ExecutionException e) {
        if (!(e.getCause() instanceof UnknownTopicOrPartitionException)) {
          throw e;
        }
      }
    }
    return found;
  }

  private static Map<String, Object> tuned(KafkaSettings kafka, Map<String, Object> tuning) {
    Map<String, Object> properties = new HashMap<>(COMMON);
    properties.putAll(tuning);
    properties.putAll(kafka.clientProperties());
    return properties;
  }
}
