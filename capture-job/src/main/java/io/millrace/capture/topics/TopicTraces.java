package io.millrace.capture.topics;

import io.millrace.capture.Attempt;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.event.Wire;
import io.millrace.schemas.kafka.Offsets;
import io.millrace.schemas.kafka.TopicScan;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** What a topic's own records say of it, for when the control topic has been lost. */
record TopicTraces(int partitions, int generation, Optional<String> masking) {
  private static final long TAIL_OFFSETS = 1000;

  /** Reads a topic, whose entry has every partition that there is. */
  static TopicTraces of(Attempt attempt, TopicEntry topic)
      throws ExecutionException, InterruptedException {
    Map<Integer, Long> tails = new HashMap<>();
    Offsets.ends(attempt.control().admin(), topic.topicPartitions())
        .forEach((it, end) -> tails.put(it.partition(), Math.max(0, end - TAIL_OFFSETS)));
    Reader reader = new Reader(topic);
    reader.read(attempt, tails);
    if (reader.newest == null || reader.counts.size() > 1) {
      reader.read(attempt, Map.of());
    }
    if (reader.counts.isEmpty()) {
      throw new MillraceException(
          "The topic %s has some keys in two partitions, so it cannot be loaded right. Delete it, and capture fills it again."
              .formatted(topic.topic()));
    }
    return new TopicTraces(
        Collections.max(reader.counts),
        reader.generation,
        Optional.ofNullable(reader.newest).map(it -> Wire.masking(it.headers())));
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

    void read(Attempt attempt, Map<Integer, Long> from) {
      try (TopicScan scan =
          new TopicScan(
              attempt.pipeline().kafka(), attempt.control(), attempt.patience(), topic, from)) {
        while (!scan.isAtEnd()) {
          scan.poll().forEach(this::take);
        }
      }
    }

    private void take(ConsumerRecord<byte[], byte[]> record) {
      int written = Wire.generation(record.headers(), -1);
      if (written >= 0 && record.key() != null) {
        generation = Math.max(generation, written);
        newest = newest == null || record.timestamp() >= newest.timestamp() ? record : newest;
        counts.removeIf(count -> Wire.partition(record.key(), count) != record.partition());
      }
    }
  }
}
