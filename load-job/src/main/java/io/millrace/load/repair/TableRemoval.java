package io.millrace.load.repair;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.route.Destination;
import io.millrace.load.route.Routing;
import io.millrace.load.table.Ddl;
import io.millrace.load.table.Stamp;
import io.millrace.load.table.Table;
import io.millrace.load.table.TableCatalog;
import io.millrace.load.table.TableManager;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.sql.Sql;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.Json;
import io.millrace.schemas.names.Names;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/**
 * Finds what load has made in ClickHouse for some topics, whatever the file routes today, and
 * deletes it.
 */
public record TableRemoval(Pipeline pipeline, ClickHouse clickHouse, ControlTopic control) {
  /** One thing to delete, in words and in deed. */
  public record Step(String description, Runnable action) {}

  /** Changes nothing. A table that also has other collections loses only the rows of these. */
  public List<Step> plan(Collection<TopicEntry> topics) {
    Map<String, TopicEntry> byCollection =
        topics.stream().collect(Collectors.toMap(it -> it.namespace().toString(), it -> it));
    List<Step> steps = new ArrayList<>();
    String sql =
        "SELECT database, table, comment FROM system.columns WHERE endsWith(table, %s) AND startsWith(name, %s) AND startsWith(comment, '{') ORDER BY database, table";
    for (JsonNode row :
        clickHouse.rowsWithRetry(
            sql.formatted(Sql.text(TableName.STORAGE_SUFFIX), Sql.text(Names.GUARD_PREFIX)))) {
      String storage = row.path("table").asText();
      TableName name =
          new TableName(
              row.path("database").asText(),
              storage.substring(0, storage.length() - TableName.STORAGE_SUFFIX.length()));
      Stamp stamp = Json.read(row.path("comment").asText(), Stamp.class);
      Set<String> fed =
          Objects.requireNonNullElse(stamp.generations(), Map.<String, Integer>of()).keySet();
      Set<String> going =
          fed.stream()
              .filter(
                  it -> byCollection.containsKey(it) && isFrom(byCollection.get(it), stamp, name))
              .collect(Collectors.toCollection(TreeSet::new));
      Destination destination = new Destination(name, stamp.options());
      if (!going.isEmpty()) {
        String note =
            stamp.options().history() || stamp.options().ignoreDeletes()
                ? ", with rows that are nowhere else"
                : "";
        steps.add(
            going.equals(fed)
                ? new Step("table    " + name + note, () -> drop(destination))
                : new Step(
                    "rows     of %s in %s%s".formatted(String.join(", ", going), name, note),
                    () -> deleteRows(destination, going)));
      }
    }
    return steps;
  }

  /**
   * A user's copy of a table has its stamp too, but neither a route nor a view as load writes it.
   */
  private boolean isFrom(TopicEntry topic, Stamp stamp, TableName table) {
    Stamp.Log log =
        stamp.topics() == null ? null : stamp.topics().get(topic.namespace().toString());
    if (new Routing(pipeline)
        .of(topic.namespace()).stream().anyMatch(it -> it.name().equals(table))) {
      // A stamp of format 1 does not name its topics.
      return log == null || log.topic().equals(topic.topic());
    }
    return log != null
        && log.id().equals(topic.logId())
        && clickHouse.retry(
            () -> new TableCatalog(clickHouse).hasOurView(new Destination(table, stamp.options())));
  }

  /** The table goes last, since it is how a second attempt finds the rest. */
  private void drop(Destination destination) {
    TableCatalog catalog = new TableCatalog(clickHouse);
    List<TableName> names =
        new ArrayList<>(List.of(destination.migration(), destination.scratch("rebuild")));
    if (clickHouse.retry(() -> catalog.hasOurView(destination))) {
      names.add(destination.name());
    }
    catalog
        .find(destination, destination.rebuild())
        .filter(Table::isLeftByAReplay)
        .ifPresent(it -> names.add(it.storage()));
    names.add(destination.storage());
    control.remove(
        List.of(
            Entries.PURGES.key(destination.name()), Entries.PURGE_KEPT.key(destination.name())));
    names.forEach(name -> clickHouse.executeWithRetry(new Ddl(clickHouse.cluster()).drop(name)));
  }

  private void deleteRows(Destination destination, Set<String> collections) {
    TableCatalog catalog = new TableCatalog(clickHouse);
    clickHouse.runWithRetry(
        () ->
            clickHouse.execute(
                new Ddl(clickHouse.cluster())
                    .mutate(
                        catalog.require(destination, destination.storage()),
                        "DELETE WHERE _source IN (%s)".formatted(Sql.texts(collections)))));
    clickHouse.runWithRetry(
        () -> {
          Table table = catalog.require(destination, destination.storage());
          new TableManager(pipeline.job(), clickHouse)
              .restamp(table, requireNonNull(table.stamp()).without(collections));
        });
  }
}
