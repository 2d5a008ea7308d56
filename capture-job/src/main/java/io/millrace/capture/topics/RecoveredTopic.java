package io.millrace.capture.topics;

import io.millrace.runtime.kafka.Brokers;
import io.millrace.runtime.kafka.Offsets;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.kafka.TopicScan;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.event.WireFormat;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** What a topic's own records say of it, for when the control topic has been lost. */
record RecoveredTopic(int partitions, int generation, Optional<String> masking) {
  private static final long TAIL_OFFSETS = 1000;

  /** Reads a topic, whose entry has every partition that there is. */
  static RecoveredTopic read(Brokers brokers, TopicEntry topic) {
    Map<Integer, Long> tails = new HashMap<>();
    brokers
        .call(admin -> Offsets.ends(admin, topic.topicPartitions()))
        .forEach((it, end) -> tails.put(it.partition(), Math.max(0, end - TAIL_OFFSETS)));
    Reader reader = new Reader(topic);
    reader.read(brokers, tails);
    if (reader.newest == null || reader.counts.size() > 1) {
      reader.read(brokers, Map.of());
    }
    if (reader.counts.isEmpty()) {
      throw new MillraceException(
          "The topic %s has some keys in two partitions, so it cannot be loaded right. Delete it, and capture fills it again."
              .formatted(topic.topic()));
    }
    return new RecoveredTopic(
        Collections.max(reader.counts),
        reader.generation,
        Optional.ofNullable(reader.newest).map(it -> WireFormat.masking(it.headers())));
  }

  private static final class Reader {
    private final TopicEntry topic;

    /** The partition counts under which each key so far would be where it is. */
    private final Set<Integer> counts = new HashSet<>();

    private @Nullable ConsumerRecord<byte[], byte[]> newest;
    private int generation;

    Reader(TopicEntry topic) {
      this.topic = topic;
      IntStream.rangeClosed(1, topic.partitions()).forEach(counts::add);
    }

    void read(Brokers brokers, Map<Integer, Long> from) {
      try (TopicScan scan = brokers.scan(topic, from)) {
        while (!scan.isAtEnd()) {
          scan.poll().forEach(this::take);
        }
      }
    }

    private void take(ConsumerRecord<byte[], byte[]> record) {
      int written = WireFormat.generation(record.headers(), -1);
      if (written >= 0 && record.key() != null) {
        generation = Math.max(generation, written);
        newest = newest == null || record.timestamp() >= newest.timestamp() ? record : newest;
        counts.removeIf(count -> WireFormat.partition(record.key(), count) != record.partition());
      }
    }
  }
}
