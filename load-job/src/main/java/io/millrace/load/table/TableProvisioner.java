package io.millrace.load.table;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.route.Destination;
import io.millrace.runtime.config.SinkSettings;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.TopicCatalog;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.registry.Subjects;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.types.Shape;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes a routed name's table ready to be loaded from its topics. It waits for ClickHouse. */
public record TableProvisioner(
    ClickHouse clickHouse, TableManager tables, Subjects subjects, ControlTopic control) {
  private static final Logger LOG = LoggerFactory.getLogger(TableProvisioner.class);

  /** Logs what a route and its table give up. */
  public static void warnOf(Table table, int collections) {
    TableChecks.of(table.destination(), Optional.of(table), collections)
        .forEach(it -> LOG.warn("{}: {} {}", it.subject(), it.message(), it.fix()));
  }

  /**
   * Makes the table if there is none, and gives it a column for each field of the topics' schemas.
   *
   * @throws MillraceException if it cannot be made, or cannot be right
   */
  public Table provision(
      Destination destination, List<TopicEntry> topics, SinkSettings.DeletionVectors vectors) {
    return provision(destination, topics, vectors, new HashMap<>());
  }

  /**
   * The same, whose first attempt takes the table's description out of {@code seen}, if it is
   * there.
   */
  public Table provision(
      Destination destination,
      List<TopicEntry> topics,
      SinkSettings.DeletionVectors vectors,
      Map<Destination, TableCatalog.Found> seen) {
    List<Shape.Document> shapes = subjects.latestShapes(topics);
    try {
      return clickHouse.retry(
          () -> {
            TableCatalog.Found found =
                Objects.requireNonNullElseGet(
                    seen.remove(destination),
                    () -> new TableCatalog(clickHouse).describe(destination));
            Table table = tables.claim(tables.ensure(destination, found, shapes, topics), topics);
            return vectors == SinkSettings.DeletionVectors.NEVER
                ? table
                : tables.withVectorColumns(table);
          });
    } catch (TableManager.SpentGeneration e) {
      // A replay may have recorded a generation that is only newer than this view.
      TopicCatalog catalog = control.refresh().topics();
      if (catalog.find(e.topic.namespace()).equals(Optional.of(e.topic))) {
        catalog.spend(Map.of(e.topic.namespace(), e.generation));
      }
      throw e;
    }
  }
}
