package io.millrace.load.source;

import static java.util.Objects.requireNonNull;

import io.millrace.load.sink.RoutedRecord;
import io.millrace.load.sink.TableTarget;
import io.millrace.runtime.config.KafkaSettings;
import io.millrace.runtime.kafka.KafkaClients;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Reads partitions a second time, for the tables that are behind the others. It takes turns with
 * the shared reading in the task's thread, so a table rejoins at an exact offset.
 */
final class CatchUpReader implements AutoCloseable {
  private final KafkaSettings kafka;
  private final int sharers;
  private final Runnable wakeUp;
  private final Map<TopicPartition, PartitionState> behind = new HashMap<>();
  private @Nullable Consumer<byte[], byte[]> consumer;
  private boolean changed;

  /** {@code wakeUp} has the task ask for records again. */
  CatchUpReader(KafkaSettings kafka, int sharers, Runnable wakeUp) {
    this.kafka = kafka;
    this.sharers = sharers;
    this.wakeUp = wakeUp;
  }

  void watch(PartitionState partition) {
    Runnable add =
        () -> {
          behind.put(partition.getTopicPartition(), partition);
          changed = true;
          wakeUp.run();
        };
    partition.route().targets().forEach(target -> target.whenBehind(add));
    if (firstLacking(partition).isPresent()) {
      add.run();
    }
  }

  boolean isActive() {
    return !behind.isEmpty();
  }

  /** Hands over what Kafka gives within a time. */
  void poll(Duration longest, SourceOutput<RoutedRecord> output) {
    Consumer<byte[], byte[]> reader = consumer();
    if (changed) {
      changed = false;
      behind.values().removeIf(it -> firstLacking(it).isEmpty());
      reader.assign(behind.keySet());
      reader.resume(behind.keySet());
      behind.forEach((name, partition) -> reader.seek(name, firstLacking(partition).orElseThrow()));
    }
    ConsumerRecords<byte[], byte[]> records =
        behind.isEmpty() ? ConsumerRecords.empty() : reader.poll(longest);
    for (TopicPartition name :
        List.copyOf(records.isEmpty() ? behind.keySet() : records.partitions())) {
      PartitionState partition = requireNonNull(behind.get(name));
      long next = 0;
      for (ConsumerRecord<byte[], byte[]> record : records.records(name)) {
        output.collect(new RoutedRecord(record, partition.route(), TableTarget.State.BEHIND));
        next = record.offset() + 1;
      }
      long reached = Math.max(next, positionIn(reader, name));
      partition
          .route()
          .targets()
          .forEach(target -> target.caughtUpTo(reached, partition.getCurrentOffset()));
      if (firstLacking(partition).isEmpty()) {
        behind.remove(name);
        reader.pause(List.of(name));
      }
    }
    if (behind.isEmpty()) {
      close();
    }
  }

  /** Past offsets that hold no record; 0 while the partition's leader changes. */
  private static long positionIn(Consumer<byte[], byte[]> reader, TopicPartition partition) {
    try {
      return reader.position(partition, Duration.ZERO);
    } catch (KafkaException unknown) {
      return 0;
    }
  }

  private static OptionalLong firstLacking(PartitionState partition) {
    return partition.route().targets().stream()
        .filter(it -> it.state() == TableTarget.State.BEHIND)
        .mapToLong(TableTarget::fromOffset)
        .min();
  }

  private Consumer<byte[], byte[]> consumer() {
    if (consumer == null) {
      consumer =
          KafkaClients.consumer(
              KafkaClients.consumerProperties(
                  kafka,
                  Map.of(
                      "fetch.max.bytes",
                      KafkaClients.fetchBytes(2 * sharers),
                      "fetch.max.wait.ms",
                      "50")));
    }
    return consumer;
  }

  @Override
  public void close() {
    if (consumer != null) {
      consumer.close(Duration.ZERO);
      consumer = null;
    }
  }
}
