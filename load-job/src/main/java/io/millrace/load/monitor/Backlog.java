package io.millrace.load.monitor;

import static java.util.Objects.requireNonNull;

import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.kafka.KafkaClients;
import io.millrace.runtime.kafka.Offsets;
import io.millrace.runtime.kafka.TopicNames;
import io.millrace.runtime.retry.Timer;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Finds the oldest record of each partition that is not in ClickHouse yet. Offsets alone cannot
 * tell, since transactions and compaction leave offsets that hold no record. Not thread-safe.
 */
final class Backlog implements AutoCloseable {
  private static final Duration PROBE_LIMIT = Duration.ofSeconds(3);

  /**
   * What lies past a partition's loaded offset.
   *
   * @param unread whether there are offsets that no earlier look found empty
   * @param oldestMillis the time of the first record there
   */
  record Head(boolean unread, OptionalLong oldestMillis) {}

  /** From {@code loaded} there is no record before {@code next}, where there may be one. */
  private record Known(long loaded, long next, OptionalLong timeMillis) {}

  private final Pipeline pipeline;

  private final Map<TopicPartition, Known> known = new HashMap<>();
  private @Nullable Consumer<byte[], byte[]> consumer;

  Backlog(Pipeline pipeline) {
    this.pipeline = pipeline;
  }

  /** A partition that cannot be read at the moment is left out. */
  Map<TopicPartition, Head> look(Admin admin, Collection<TopicPartition> partitions)
      throws ExecutionException, InterruptedException {
    Map<TopicPartition, Long> committed =
        Offsets.ofGroup(admin, TopicNames.loadGroup(pipeline.name()));
    Map<TopicPartition, Long> ends = Offsets.decidedEnds(admin, partitions);
    known.keySet().retainAll(ends.keySet());
    Map<TopicPartition, Long> unread = new HashMap<>();
    ends.forEach(
        (partition, end) -> {
          long loaded = committed.getOrDefault(partition, 0L);
          Known now =
              known.compute(
                  partition,
                  (unused, old) ->
                      old != null && old.loaded == loaded && old.next <= end
                          ? old
                          : new Known(loaded, loaded, OptionalLong.empty()));
          if (now.next < end) {
            unread.put(partition, end);
          }
        });
    Map<TopicPartition, Long> unknown = new HashMap<>(unread);
    unknown.keySet().removeIf(partition -> knownOf(partition).timeMillis.isPresent());
    probe(unknown);
    Map<TopicPartition, Head> heads = new HashMap<>();
    for (TopicPartition partition : ends.keySet()) {
      if (!unknown.containsKey(partition)) {
        heads.put(
            partition, new Head(unread.containsKey(partition), knownOf(partition).timeMillis));
      }
    }
    return heads;
  }

  /** Reads each partition up to its first record or its end, and then takes it off the map. */
  private void probe(Map<TopicPartition, Long> ends) {
    if (ends.isEmpty()) {
      return;
    }
    Consumer<byte[], byte[]> reader = consumer();
    reader.assign(ends.keySet());
    ends.keySet().forEach(partition -> reader.seek(partition, knownOf(partition).next));
    Timer limit = Timer.start(PROBE_LIMIT);
    while (!ends.isEmpty() && !limit.isExpired()) {
      ConsumerRecords<byte[], byte[]> records = reader.poll(Duration.ofMillis(20));
      for (TopicPartition partition :
          List.copyOf(records.isEmpty() ? ends.keySet() : records.partitions())) {
        Optional<ConsumerRecord<byte[], byte[]>> first =
            records.records(partition).stream().findFirst();
        long next = first.map(ConsumerRecord::offset).orElseGet(() -> reader.position(partition));
        OptionalLong time = first.stream().mapToLong(ConsumerRecord::timestamp).findFirst();
        known.put(partition, new Known(knownOf(partition).loaded, next, time));
        if (first.isPresent() || next >= ends.getOrDefault(partition, 0L)) {
          ends.remove(partition);
          reader.pause(List.of(partition));
        }
      }
    }
    reader.assign(List.of());
  }

  private Known knownOf(TopicPartition partition) {
    return requireNonNull(known.get(partition));
  }

  private synchronized Consumer<byte[], byte[]> consumer() {
    if (consumer == null) {
      Map<String, Object> properties = KafkaClients.consumerProperties(pipeline.kafka(), Map.of());
      // One batch is all that is wanted from a partition, and one record of that.
      properties.putAll(
          Map.of(
              "max.poll.records", "1",
              "max.partition.fetch.bytes", Integer.toString(16 << 10),
              "fetch.max.wait.ms", "10",
              "check.crcs", "false"));
      consumer = KafkaClients.consumer(properties);
    }
    return consumer;
  }

  @Override
  public synchronized void close() {
    if (consumer != null) {
      consumer.close(Duration.ZERO);
    }
  }
}
