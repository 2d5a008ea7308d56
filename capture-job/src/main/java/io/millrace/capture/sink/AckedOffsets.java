package io.millrace.capture.sink;

import static java.util.Objects.requireNonNull;

import io.millrace.capture.change.ChangeBatch;
import io.millrace.capture.topics.EndOffsets;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.retry.RestartException;
import io.millrace.schemas.names.Namespace;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * The offsets that Kafka has given one subtask's records. One below the end at the last commit
 * shows that the partition has gone back. The producer's thread and the writer's both call it.
 */
final class AckedOffsets {
  private final ControlTopic control;
  private final int subtask;
  private final Map<Namespace, EndOffsets> atStart;
  private final Map<String, TopicEntry> topics = new HashMap<>();
  private final Map<TopicPartition, Long> ends = new HashMap<>();
  private final Map<TopicPartition, Long> committedEnds = new HashMap<>();
  private final Set<String> written = new HashSet<>();
  private volatile @Nullable TopicEntry wentBack;

  /** Make it before this subtask sends any record. */
  AckedOffsets(ControlTopic control, int subtask) {
    this.control = control;
    this.subtask = subtask;
    atStart = EndOffsets.furthest(control.all(EndOffsets.ENTRIES).values().stream());
  }

  /** Tells that records are about to be sent to a topic. */
  synchronized void expect(TopicEntry topic) {
    written.add(topic.topic());
    EndOffsets known = atStart.get(topic.namespace());
    if (topics.put(topic.topic(), topic) == null
        && known != null
        && known.logId().equals(topic.logId())) {
      known
          .offsets()
          .forEach(
              (partition, end) ->
                  committedEnds.put(new TopicPartition(topic.topic(), partition), end));
    }
  }

  synchronized void add(RecordMetadata record) {
    TopicEntry topic = topics.get(record.topic());
    if (topic != null && record.hasOffset()) {
      TopicPartition partition = new TopicPartition(record.topic(), record.partition());
      // A batch that was sent again can be answered after a later one.
      ends.merge(partition, record.offset() + 1, Math::max);
      if (record.offset() < committedEnds.getOrDefault(partition, 0L)) {
        wentBack = topic;
      }
    }
  }

  /** Throws if a topic has gone back, having recorded that: these very records would hide it. */
  void requireNoRollback() {
    TopicEntry topic = wentBack;
    if (topic != null) {
      control.topics().spend(topic);
      throw new RestartException("The topic " + topic.topic() + " has gone back.");
    }
  }

  /** The ends of the topics that have been written since the last call. */
  synchronized List<ChangeBatch.ControlEntry<EndOffsets>> takeEntries() {
    committedEnds.putAll(ends);
    ends.clear();
    List<ChangeBatch.ControlEntry<EndOffsets>> entries =
        written.stream()
            .map(name -> EndOffsets.of(requireNonNull(topics.get(name)), committedEnds))
            .map(
                it ->
                    new ChangeBatch.ControlEntry<>(
                        EndOffsets.ENTRIES, subtask + "/" + it.namespace(), it))
            .toList();
    written.clear();
    return entries;
  }
}
