package io.millrace.capture.topics;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.Selection;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.kafka.Erasure;
import io.millrace.runtime.kafka.KafkaClients;
import io.millrace.runtime.kafka.Offsets;
import io.millrace.runtime.kafka.TopicAdmin;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.kafka.TopicNames;
import io.millrace.runtime.registry.Subjects;
import io.millrace.runtime.retry.Failures;
import io.millrace.runtime.retry.Threads;
import io.millrace.schemas.binary.ByteSink;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.event.WireFormat;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.bson.BsonObjectId;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Has Kafka close the last segment of an idle partition. Only an append does that, and only a
 * closed segment is compacted, so a deleted document could otherwise stay for ever. The record that
 * it appends is aborted, so no reader of committed records gets it. For one background thread.
 */
public final class SegmentRoller {
  private static final Logger LOG = LoggerFactory.getLogger(SegmentRoller.class);
  private static final Duration SHORTEST_PAUSE = Duration.ofSeconds(10);
  private static final Duration PAUSE_PER_TOPIC = Duration.ofSeconds(1);

  private final Pipeline pipeline;
  private final ControlTopic control;
  private final Subjects subjects;
  private final Clock clock;

  public SegmentRoller(Pipeline pipeline, ControlTopic control, Subjects subjects, Clock clock) {
    this.pipeline = pipeline;
    this.control = control;
    this.subjects = subjects;
    this.clock = clock;
  }

  /** Waits for its turn, and then looks at every topic, selected or not. */
  public void run() {
    Threads.sleep(
        Math.max(
            SHORTEST_PAUSE.toMillis(),
            PAUSE_PER_TOPIC.toMillis() * control.values(Entries.TOPICS).count()));
    try {
      List<ProducerRecord<byte[], byte[]>> records = control.brokers().callOnce(this::fillers);
      if (!records.isEmpty()) {
        appendAborted(records);
      }
    } catch (ExecutionException | KafkaException e) {
      LOG.info(
          "Could not close the segments of idle topics, and will try again: {}",
          Failures.describe(e));
    } catch (InterruptedException e) {
      throw Failures.unchecked(e);
    }
  }

  private List<ProducerRecord<byte[], byte[]>> fillers(Admin admin)
      throws ExecutionException, InterruptedException {
    Map<String, TopicEntry> topics = new HashMap<>();
    control.topics().writable(Selection.ALL).forEach(topic -> topics.put(topic.topic(), topic));
    Map<TopicPartition, Long> written =
        Offsets.decidedEnds(admin, TopicEntry.partitionsOf(topics.values()));
    written.values().removeIf(end -> end == 0);
    Map<String, Erasure> erasures =
        TopicAdmin.settings(
            admin,
            written.keySet().stream().map(TopicPartition::topic).collect(toSet()),
            (name, config) -> Erasure.of(config));
    List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
    for (var group :
        written.keySet().stream()
            .collect(Collectors.groupingBy(it -> requireNonNull(erasures.get(it.topic()))))
            .entrySet()) {
      for (TopicPartition idle :
          Offsets.silentSince(
              admin, group.getValue(), clock.millis() - group.getKey().periodMillis())) {
        filler(requireNonNull(topics.get(idle.topic())), idle.partition()).ifPresent(records::add);
      }
    }
    return records;
  }

  /**
   * The tombstone of an id that no document has, which is harmless to a reader of aborted records
   * too.
   */
  private Optional<ProducerRecord<byte[], byte[]>> filler(TopicEntry topic, int partition) {
    return subjects
        .latest(topic.keySubject())
        .map(
            schema -> {
              ByteSink key = new ByteSink();
              key.put(WireFormat.frame(schema.id()));
              DocumentKey.of(new BsonObjectId()).writeTo(key);
              return new ProducerRecord<>(topic.topic(), partition, key.toArray(), null);
            });
  }

  private void appendAborted(List<ProducerRecord<byte[], byte[]>> records) {
    // If the job is killed here, readers wait until the transaction has timed out.
    Map<String, Object> tuning =
        Map.of(
            "transactional.id",
            TopicNames.rollerId(pipeline.name()),
            "transaction.timeout.ms",
            15_000,
            "batch.size",
            256);
    Producer<byte[], byte[]> producer =
        KafkaClients.producer(KafkaClients.producerProperties(pipeline.kafka(), tuning));
    try {
      producer.initTransactions();
      producer.beginTransaction();
      var sent = records.stream().map(producer::send).toList();
      producer.flush();
      producer.abortTransaction();
      sent.forEach(Threads::await);
    } finally {
      producer.close(Duration.ZERO);
    }
  }
}
