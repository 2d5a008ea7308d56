package io.millrace.system.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.admin.TransactionDescription;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** The broker, through the stock clients. */
public final class Kafka implements AutoCloseable {
  private static final Duration READ_TIMEOUT = Duration.ofSeconds(30);

  private final String bootstrapServers;
  private final Map<String, Object> connection;
  private final Admin admin;

  public Kafka(String bootstrapServers) {
    this(bootstrapServers, Map.of());
  }

  public Kafka(String bootstrapServers, Map<String, String> security) {
    this.bootstrapServers = bootstrapServers;
    this.connection = new HashMap<>(security);
    connection.put("bootstrap.servers", bootstrapServers);
    this.admin = Admin.create(connection);
  }

  public String bootstrapServers() {
    return bootstrapServers;
  }

  public List<String> topics(String prefix) {
    return get(admin.listTopics().names()).stream()
        .filter(name -> name.startsWith(prefix))
        .toList();
  }

  public TopicDescription describe(String topic) {
    return get(admin.describeTopics(List.of(topic)).allTopicNames()).get(topic);
  }

  public String setting(String topic, String name) {
    ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    return get(admin.describeConfigs(List.of(resource)).all()).get(resource).get(name).value();
  }

  /** Makes a topic, and returns its id. */
  public Uuid createCompacted(String topic, int partitions) {
    NewTopic wanted =
        new NewTopic(topic, partitions, (short) Math.min(3, bootstrapServers.split(",", -1).length))
            .configs(Map.of("cleanup.policy", "compact"));
    return get(admin.createTopics(List.of(wanted)).topicId(topic));
  }

  public void delete(List<String> topics) {
    get(admin.deleteTopics(topics).all());
  }

  /** Does what retention does to a topic whose policy someone has set to delete. */
  public void deleteRecords(String topic) {
    Map<TopicPartition, RecordsToDelete> all =
        partitions(topic).stream()
            .collect(toMap(partition -> partition, unused -> RecordsToDelete.beforeOffset(-1)));
    get(admin.deleteRecords(all).all());
  }

  public void increasePartitions(String topic, int total) {
    get(admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(total))).all());
  }

  public void allow(List<AclBinding> rights) {
    get(admin.createAcls(rights).all());
  }

  public void revoke(AclBinding right) {
    get(admin.deleteAcls(List.of(right.toFilter())).all());
  }

  public TransactionDescription transaction(String id) {
    return get(admin.describeTransactions(List.of(id)).description(id));
  }

  /** The sum of the partitions' end offsets. It counts open transactions and their markers too. */
  public long length(String topic) {
    Map<TopicPartition, OffsetSpec> ends =
        partitions(topic).stream()
            .collect(toMap(partition -> partition, unused -> OffsetSpec.latest()));
    return get(admin.listOffsets(ends).all()).values().stream()
        .mapToLong(end -> end.offset())
        .sum();
  }

  /** The sum of the offsets that a group has committed in a topic. */
  public long committed(String group, String topic) {
    return get(admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata())
        .entrySet()
        .stream()
        .filter(entry -> entry.getKey().topic().equals(topic))
        .mapToLong(entry -> entry.getValue().offset())
        .sum();
  }

  /** Every record that the topic holds now, in order within each partition. */
  public List<ConsumerRecord<byte[], byte[]>> read(String topic, IsolationLevel isolation) {
    List<TopicPartition> partitions = partitions(topic);
    Map<String, Object> settings = new HashMap<>(connection);
    settings.putAll(
        Map.of(
            "isolation.level",
            isolation.name().toLowerCase(Locale.ROOT),
            "allow.auto.create.topics",
            false,
            "auto.offset.reset",
            "earliest",
            "enable.metrics.push",
            false,
            "fetch.max.wait.ms",
            10));
    List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
    try (var consumer =
        new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      consumer.assign(partitions);
      Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
      long began = System.nanoTime();
      while (partitions.stream().anyMatch(one -> consumer.position(one) < ends.get(one))) {
        assertThat(Duration.ofNanos(System.nanoTime() - began))
            .as("time to read %s", topic)
            .isLessThan(READ_TIMEOUT);
        consumer.poll(Duration.ofMillis(20)).forEach(records::add);
      }
    }
    return records;
  }

  /** Writes a record as a stranger to the pipeline would. */
  public void send(String topic, String key, String value) {
    send(List.of(new ProducerRecord<>(topic, key.getBytes(UTF_8), value.getBytes(UTF_8))));
  }

  public void send(List<ProducerRecord<byte[], byte[]>> records) {
    try (var producer = producer(Map.of())) {
      records.forEach(record -> get(producer.send(record)));
    }
  }

  /** Appends a copy of a record, which makes it the last of its key again. */
  public void resend(ConsumerRecord<byte[], byte[]> old) {
    try (var producer = producer(Map.of())) {
      get(
          producer.send(
              new ProducerRecord<>(
                  old.topic(), old.partition(), old.key(), old.value(), old.headers())));
    }
  }

  /** Appends to each partition a record that no reader of committed records will see. */
  public void appendAborted(String topic) {
    byte[] filler = "aborted".getBytes(UTF_8);
    try (var producer = producer(Map.of("transactional.id", "test-" + topic))) {
      producer.initTransactions();
      producer.beginTransaction();
      for (TopicPartition partition : partitions(topic)) {
        get(producer.send(new ProducerRecord<>(topic, partition.partition(), filler, filler)));
      }
      producer.abortTransaction();
    }
  }

  public void configure(String topic, Map<String, String> settings) {
    List<AlterConfigOp> changes =
        settings.entrySet().stream()
            .map(entry -> new ConfigEntry(entry.getKey(), entry.getValue()))
            .map(entry -> new AlterConfigOp(entry, AlterConfigOp.OpType.SET))
            .toList();
    get(
        admin
            .incrementalAlterConfigs(
                Map.of(new ConfigResource(ConfigResource.Type.TOPIC, topic), changes))
            .all());
  }

  @Override
  public void close() {
    admin.close(Duration.ZERO);
  }

  private List<TopicPartition> partitions(String topic) {
    return describe(topic).partitions().stream()
        .map(info -> new TopicPartition(topic, info.partition()))
        .toList();
  }

  private KafkaProducer<byte[], byte[]> producer(Map<String, Object> settings) {
    Map<String, Object> all = new HashMap<>(settings);
    all.putAll(connection);
    return new KafkaProducer<>(all, new ByteArraySerializer(), new ByteArraySerializer());
  }

  /** A failure is an {@link AssertionError}, so that a wait outlasts a topic not yet made. */
  private static <T> T get(Future<T> answer) {
    try {
      return answer.get();
    } catch (ExecutionException e) {
      throw new AssertionError("Kafka answered " + e.getCause(), e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }
}
