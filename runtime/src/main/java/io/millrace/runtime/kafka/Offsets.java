package io.millrace.runtime.kafka;

import static java.util.stream.Collectors.toSet;

import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsSpec;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Asks the brokers for offsets. Each call is one attempt. */
public final class Offsets {
  private Offsets() {}

  /** Where each partition ends, past any open transaction. */
  public static Map<TopicPartition, Long> ends(Admin admin, Collection<TopicPartition> partitions)
      throws ExecutionException, InterruptedException {
    return list(admin, partitions, OffsetSpec.latest(), IsolationLevel.READ_UNCOMMITTED);
  }

  /** Each partition's first offset. */
  public static Map<TopicPartition, Long> starts(Admin admin, Collection<TopicPartition> partitions)
      throws ExecutionException, InterruptedException {
    return list(admin, partitions, OffsetSpec.earliest(), IsolationLevel.READ_UNCOMMITTED);
  }

  /** Those of the partitions that have had no record, nor a transaction's marker, since a time. */
  public static List<TopicPartition> silentSince(
      Admin admin, Collection<TopicPartition> partitions, long millis)
      throws ExecutionException, InterruptedException {
    return list(
            admin,
            partitions,
            OffsetSpec.forTimestamp(Math.max(0, millis)),
            IsolationLevel.READ_UNCOMMITTED)
        .entrySet()
        .stream()
        .filter(it -> it.getValue() < 0)
        .map(Map.Entry::getKey)
        .toList();
  }

  /** Those of the partitions that exist. Asking for the offset of any other takes a time-out. */
  public static List<TopicPartition> existing(Admin admin, Collection<TopicPartition> partitions)
      throws ExecutionException, InterruptedException {
    return existing(
        KafkaClients.describe(
            admin, partitions.stream().map(TopicPartition::topic).distinct().toList()),
        partitions);
  }

  public static List<TopicPartition> existing(
      Map<String, TopicDescription> there, Collection<TopicPartition> partitions) {
    return partitions.stream()
        .filter(
            it ->
                there.containsKey(it.topic())
                    && it.partition() < there.get(it.topic()).partitions().size())
        .toList();
  }

  /** Where each partition ends, as far as its transactions are decided. A deleted one has none. */
  public static Map<TopicPartition, Long> decidedEnds(
      Admin admin, Collection<TopicPartition> partitions)
      throws ExecutionException, InterruptedException {
    return list(
        admin, existing(admin, partitions), OffsetSpec.latest(), IsolationLevel.READ_COMMITTED);
  }

  /** Those of the topics that have ever held a record. */
  public static Set<String> written(Admin admin, Collection<TopicDescription> topics)
      throws ExecutionException, InterruptedException {
    return ends(admin, partitionsOf(topics)).entrySet().stream()
        .filter(end -> end.getValue() > 0)
        .map(end -> end.getKey().topic())
        .collect(toSet());
  }

  public static List<TopicPartition> partitionsOf(Collection<TopicDescription> topics) {
    return topics.stream()
        .flatMap(
            topic ->
                topic.partitions().stream()
                    .map(it -> new TopicPartition(topic.name(), it.partition())))
        .toList();
  }

  /** What a consumer group has committed. */
  public static Map<TopicPartition, Long> ofGroup(Admin admin, String group)
      throws ExecutionException, InterruptedException {
    return ofGroup(admin, group, null);
  }

  /** The same for some partitions, or with null for all. */
  public static Map<TopicPartition, Long> ofGroup(
      Admin admin, String group, @Nullable Collection<TopicPartition> partitions)
      throws ExecutionException, InterruptedException {
    Map<TopicPartition, Long> offsets = new HashMap<>();
    admin
        .listConsumerGroupOffsets(
            Map.of(group, new ListConsumerGroupOffsetsSpec().topicPartitions(partitions)))
        .partitionsToOffsetAndMetadata()
        .get()
        .forEach(
            (partition, offset) -> {
              if (offset != null) {
                offsets.put(partition, offset.offset());
              }
            });
    return offsets;
  }

  private static Map<TopicPartition, Long> list(
      Admin admin, Collection<TopicPartition> partitions, OffsetSpec spec, IsolationLevel isolation)
      throws ExecutionException, InterruptedException {
    Map<TopicPartition, OffsetSpec> wanted = new HashMap<>();
    partitions.forEach(partition -> wanted.put(partition, spec));
    Map<TopicPartition, Long> ends = new HashMap<>();
    admin
        .listOffsets(wanted, new ListOffsetsOptions(isolation))
        .all()
        .get()
        .forEach((partition, end) -> ends.put(partition, end.offset()));
    return ends;
  }
}
