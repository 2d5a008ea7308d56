package io.millrace.load.tune;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.clickhouse.ServerError;
import io.millrace.load.table.Stamp;
import io.millrace.load.table.Table;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.kafka.Erasure;
import io.millrace.runtime.kafka.Offsets;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.kafka.TopicNames;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.schemas.MillraceException;
import java.time.Clock;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.apache.kafka.common.TopicPartition;

/**
 * Says when a table is due for a {@link Purge}, and runs it. The times are in Kafka, so a restart
 * puts none off.
 */
public record PurgeSchedule(
    Pipeline pipeline, ControlTopic control, StatusReporter reporter, Clock clock) {
  private static final String ABOUT = "purge";

  /** Starts the first period of each table that has had none. */
  void follow(List<Table> tables) {
    if (!control.topics().hasAny()) {
      return;
    }
    control.putAll(
        Entries.PURGES,
        tables.stream()
            .map(it -> it.destination().name())
            .filter(it -> control.get(Entries.PURGES, it).isEmpty())
            .collect(Collectors.toMap(it -> it, unused -> clock.millis())));
  }

  boolean isDue(Table table) {
    return !table.options().history()
        && control
            .get(Entries.PURGES, table.destination().name())
            .filter(last -> clock.millis() - last >= Erasure.of(pipeline.kafka()).periodMillis())
            .isPresent();
  }

  /** The last row from each partition is its receipt, so load would take its going for a loss. */
  private Set<Long> lastVersions(Set<String> collections) {
    List<TopicEntry> topics =
        collections.stream().flatMap(it -> control.get(Entries.TOPICS, it).stream()).toList();
    Map<TopicPartition, Long> loaded =
        control
            .brokers()
            .call(
                admin ->
                    Offsets.ofGroup(
                        admin,
                        TopicNames.loadGroup(pipeline.name()),
                        TopicEntry.partitionsOf(topics)));
    return topics.stream()
        .flatMap(
            topic ->
                topic.topicPartitions().stream()
                    .map(
                        it ->
                            TopicEntry.version(
                                topic.generation(), Math.max(0, loaded.getOrDefault(it, 0L) - 1))))
        .collect(toSet());
  }

  void run(ClickHouse clickHouse, Table table) {
    Map<String, Stamp.Log> topics =
        Objects.requireNonNullElse(requireNonNull(table.stamp()).topics(), Map.of());
    long now = clock.millis();
    // A topic that keeps old records for longer could bring a document back while it is read again.
    long keptMillis =
        control
            .brokers()
            .topicSettings(
                topics.values().stream().map(Stamp.Log::topic).toList(),
                config -> Erasure.of(config))
            .values()
            .stream()
            .mapToLong(Erasure::markerMillis)
            .reduce(Erasure.of(pipeline.kafka()).markerMillis(), Math::max);
    Set<Long> last = lastVersions(topics.keySet());
    // An old row that has only just stopped being the last is a receipt for another minute.
    Set<Long> kept = new HashSet<>(last);
    control
        .get(Entries.PURGE_KEPT, table.destination().name())
        .ifPresent(it -> LongStream.of(it).forEach(kept::add));
    List<String> warnings = List.of();
    try {
      new Purge(clickHouse, table).run(Math.max(0, now - keptMillis), kept);
      control.put(
          Entries.PURGE_KEPT,
          table.destination().name(),
          last.stream().mapToLong(Long::longValue).toArray());
      control.put(Entries.PURGES, table.destination().name(), now);
    } catch (ServerError | MillraceException e) {
      warnings =
          List.of(
              "Deleted documents stay in the storage of %s, since its purge has failed: %s"
                  .formatted(table.destination().name(), e.getMessage()));
      throw e;
    } finally {
      for (String collection : topics.keySet()) {
        reporter.of(collection).warnings(ABOUT + table.destination().name(), warnings);
      }
    }
  }
}
