package io.millrace.load.source;

import io.millrace.load.Destination;
import io.millrace.load.table.Stamp;
import io.millrace.load.table.Table;
import io.millrace.schemas.Json;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.pipeline.TableName;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.connector.source.SourceEvent;

/** The coordinator's word to the readers that a topic's tables are ready. */
record Opening(TopicEntry topic, List<Target> targets) {
  /**
   * One incarnation of a table.
   *
   * @param filled by partition, the offset before which a replay has loaded everything
   */
  record Target(
      Destination destination, TableName storage, String token, Map<Integer, Long> filled) {
    static Target of(Table table, TopicEntry topic) {
      Stamp stamp = table.stamp();
      return new Target(
          table.destination(),
          table.storage(),
          table.token(),
          stamp == null ? Map.of() : stamp.filled().getOrDefault(topic.topicId(), Map.of()));
    }
  }

  /** Carries openings to a reader. */
  record Message(String json) implements SourceEvent {
    static Message of(Collection<Opening> openings) {
      return new Message(Json.write(openings));
    }

    List<Opening> openings() {
      return List.of(Json.read(json, Opening[].class));
    }
  }

  /** Whether a reader that follows one can go on under the other. */
  boolean isSameAs(Opening other) {
    return topic.topicId().equals(other.topic.topicId())
        && topic.generation() == other.topic.generation()
        && targets.equals(other.targets);
  }
}
