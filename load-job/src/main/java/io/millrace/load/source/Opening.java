package io.millrace.load.source;

import io.millrace.load.Destination;
import io.millrace.load.clickhouse.ServerRun;
import io.millrace.load.table.RowLookup;
import io.millrace.load.table.Stamp;
import io.millrace.load.table.Table;
import io.millrace.schemas.Json;
import io.millrace.schemas.Restart;
import io.millrace.schemas.control.TopicEntry;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.connector.source.SourceEvent;
import org.jspecify.annotations.Nullable;

/**
 * The coordinator's word to the readers that a topic's tables are ready.
 *
 * @param server the process that has them; absent if all have replicas
 */
record Opening(TopicEntry topic, List<Target> targets, @Nullable ServerRun server) {

  /**
   * One incarnation of a table.
   *
   * @param filled by partition, the offset before which a replay has loaded everything
   */
  record Target(Destination destination, RowLookup rows, String token, Map<Integer, Long> filled) {
    static Target of(Table table, TopicEntry topic) {
      Stamp stamp = table.stamp();
      return new Target(
          table.destination(),
          RowLookup.of(table),
          table.token(),
          stamp == null ? Map.of() : stamp.filled().getOrDefault(topic.logId(), Map.of()));
    }

    String name() {
      return destination.name().toString();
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

  /** Throws unless a reader that follows an earlier opening can go on under this one. */
  void requireSameAs(Opening earlier) {
    if (server != null && earlier.server != null) {
      earlier.server.require(server);
    }
    if (!topic.logId().equals(earlier.topic.logId())) {
      throw new Restart("The topic " + topic.topic() + " has a new generation.");
    }
    if (!targets.equals(earlier.targets)) {
      throw new Restart("A table of " + topic.namespace() + " was made again.");
    }
  }
}
