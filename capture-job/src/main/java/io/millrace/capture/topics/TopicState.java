package io.millrace.capture.topics;

import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.schemas.names.Namespace;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * What is known of one collection's topic, which decides whether it needs a new generation.
 *
 * @param id Kafka's
 * @param existed false if it has just been made
 * @param starts the first offset of each partition that has one above 0, and perhaps of others
 * @param recorded its entry on the control topic
 * @param spent the highest generation that it has to get past, or 0
 */
record TopicState(
    Namespace namespace,
    String name,
    String id,
    int partitions,
    boolean existed,
    boolean hasRecords,
    Map<TopicPartition, Long> starts,
    @Nullable TopicEntry recorded,
    int spent) {
  /** A generation is at least the minutes since then, so it grows even if its record is lost. */
  private static final Instant FIRST_GENERATION = Instant.parse("2026-01-01T00:00:00Z");

  /** Whether it is the topic that is on record. A broker from before 2.8 gives all the same id. */
  boolean isAsRecorded() {
    return recorded != null && recorded.topicId().equals(id) && existed;
  }

  /** The recorded entry, if each offset still stands for the record that it did. */
  Optional<TopicEntry> intact() {
    return Optional.ofNullable(recorded)
        .filter(it -> isAsRecorded() && it.generation() > spent && !it.isCutShort(starts));
  }

  /**
   * The entry of its next generation, which may need more partitions than it has.
   *
   * @param recovered what its records say, if it has some and is not on record
   */
  TopicEntry nextGeneration(
      @Nullable RecoveredTopic recovered, int wantedPartitions, String masking, Instant now) {
    int used = spent;
    int count = partitions;
    if (recorded != null) {
      used = Math.max(used, recorded.generation());
      // A broker may have made the topic for a writer that still spread keys by the earlier count.
      count =
          isAsRecorded() || hasRecords
              ? recorded.partitions()
              : Math.max(partitions, wantedPartitions);
    } else if (recovered != null) {
      used = Math.max(used, recovered.generation());
      count = recovered.partitions();
    }
    int minutes = (int) Duration.between(FIRST_GENERATION, now).toMinutes();
    boolean needsResync =
        hasRecords || (recorded == null ? spent > 0 : intact().isEmpty() || recorded.needsResync());
    return new TopicEntry(
        namespace,
        name,
        id,
        count,
        Math.max(minutes, used + 1),
        needsResync,
        masking,
        UUID.randomUUID().toString(),
        TopicEntry.sumOf(starts, name, count));
  }

  /** An entry that is good only for reading every partition. */
  TopicEntry forScan() {
    return new TopicEntry(namespace, name, id, partitions, 0, true, "", null, 0);
  }
}
