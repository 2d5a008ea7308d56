package io.millrace.load.table;

import io.millrace.load.clickhouse.ClickHouseProcess;
import io.millrace.load.route.Destination;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.retry.RestartException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Tells the readers that a topic's tables are ready.
 *
 * @param waiting the routed names of its tables that are not, and keep their place meanwhile
 * @param server the process that has them; absent if all have replicas
 */
public record TopicReady(
    TopicEntry topic,
    List<Target> targets,
    Set<String> waiting,
    @Nullable ClickHouseProcess server) {

  /**
   * One incarnation of a table.
   *
   * @param filled by partition, the offset before which a replay has loaded everything
   */
  public record Target(
      Destination destination, RowLookup rows, String token, Map<Integer, Long> filled) {
    private static Target of(Table table, TopicEntry topic) {
      Stamp stamp = table.stamp();
      return new Target(
          table.destination(),
          RowLookup.of(table),
          table.token(),
          stamp == null ? Map.of() : stamp.filled().getOrDefault(topic.logId(), Map.of()));
    }

    public String name() {
      return destination.name().toString();
    }
  }

  public static TopicReady of(
      TopicEntry topic,
      List<Table> tables,
      Set<String> waiting,
      @Nullable ClickHouseProcess server) {
    return new TopicReady(
        topic,
        tables.stream().map(table -> Target.of(table, topic)).toList(),
        waiting,
        tables.stream().allMatch(Table::hasReplicas) ? null : server);
  }

  /** Throws unless a reader that follows an earlier one can go on under this one. */
  public void requireSameAs(TopicReady earlier) {
    if (server != null && earlier.server != null) {
      earlier.server.require(server);
    }
    if (!topic.logId().equals(earlier.topic.logId())) {
      throw new RestartException("The topic " + topic.topic() + " has a new generation.");
    }
    if (!targets.equals(earlier.targets)) {
      throw new RestartException("A table of " + topic.namespace() + " was made again.");
    }
  }
}
