package io.millrace.load.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.kafka.Brokers;
import io.millrace.runtime.kafka.KafkaClients;
import io.millrace.runtime.kafka.TopicNames;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.event.WireFormat;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Copies records that are not Millrace's to a topic of their own. Not thread-safe. */
final class DeadLetters implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(DeadLetters.class);

  private static final int MAX_WAITING_BYTES = 1 << 20;

  private final ControlTopic control;
  private final Brokers brokers;
  private final String topic;
  private final List<ProducerRecord<byte[], byte[]>> waiting = new ArrayList<>();
  private long waitingBytes;
  private @Nullable Producer<byte[], byte[]> producer;

  DeadLetters(String pipeline, ControlTopic control) {
    this.control = control;
    brokers = control.brokers();
    topic = TopicNames.deadLetters(pipeline);
  }

  void add(ConsumerRecord<byte[], byte[]> record) {
    Headers headers = new RecordHeaders(record.headers().toArray());
    headers.add("millrace.topic", record.topic().getBytes(UTF_8));
    headers.add("millrace.partition", Integer.toString(record.partition()).getBytes(UTF_8));
    headers.add("millrace.offset", Long.toString(record.offset()).getBytes(UTF_8));
    waiting.add(new ProducerRecord<>(topic, 0, record.key(), record.value(), headers));
    waitingBytes +=
        record.topic().length() + record.serializedKeySize() + record.serializedValueSize();
    if (waitingBytes > MAX_WAITING_BYTES) {
      flush();
    }
  }

  /** Returns once Kafka has them all. */
  void flush() {
    if (waiting.isEmpty()) {
      return;
    }
    try {
      brokers.call(
          admin -> {
            Map<String, String> config =
                Map.of("max.message.bytes", Integer.toString(WireFormat.MAX_RECORD_BYTES));
            control.topicAdmin(admin).require(topic, config, false);
            for (Future<RecordMetadata> sent : waiting.stream().map(producer()::send).toList()) {
              sent.get();
            }
            return topic;
          });
    } catch (MillraceException e) {
      // They are still in their own topics, and are counted.
      LOG.warn("{}", e.getMessage());
    }
    waiting.clear();
    waitingBytes = 0;
  }

  private Producer<byte[], byte[]> producer() {
    if (producer == null) {
      LOG.warn("Records that are not Millrace's go to the topic {}", topic);
      producer =
          KafkaClients.producer(KafkaClients.producerProperties(brokers.settings(), Map.of()));
    }
    return producer;
  }

  @Override
  public void close() {
    if (producer != null) {
      producer.close(Duration.ZERO);
    }
  }
}
