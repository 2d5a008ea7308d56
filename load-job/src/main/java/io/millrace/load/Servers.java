package io.millrace.load;

import com.fasterxml.jackson.databind.JsonNode;
import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.clickhouse.Refusal;
import io.millrace.load.clickhouse.ServerRun;
import io.millrace.load.column.Dates;
import io.millrace.load.table.Catalog;
import io.millrace.load.table.Table;
import io.millrace.load.table.Tables;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.Patience;
import io.millrace.schemas.control.ControlTopic;
import io.millrace.schemas.control.Entries;
import io.millrace.schemas.control.Generations;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.pipeline.Pipeline;
import io.millrace.schemas.pipeline.TableName;
import io.millrace.schemas.registry.Registry;
import io.millrace.schemas.registry.Subjects;
import io.millrace.schemas.types.Shape;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.Callable;

/** The connections that loading needs, for a part of the job or for a command. */
public record Servers(
    Pipeline pipeline,
    Patience patience,
    ControlTopic control,
    Subjects subjects,
    ClickHouse clickHouse)
    implements AutoCloseable {

  public static Servers open(Pipeline pipeline, Patience patience) {
    ClickHouse clickHouse = new ClickHouse(pipeline.sink());
    ControlTopic control = ControlTopic.latest(pipeline, patience);
    Subjects subjects = new Subjects(control, new Registry(pipeline.kafka()), patience);
    return new Servers(pipeline, patience, control, subjects, clickHouse);
  }

  /** Repeats work on ClickHouse until it succeeds. */
  public <T> T untilDone(Callable<T> work) {
    return patience.call(ClickHouse.SERVER, work);
  }

  public void execute(String sql) {
    patience.run(ClickHouse.SERVER, () -> clickHouse.execute(sql));
  }

  public List<JsonNode> rows(String sql) {
    return untilDone(() -> clickHouse.rows(sql));
  }

  /**
   * The answer to a query of a routed name's table.
   *
   * @throws Restart if that has gone
   */
  public List<JsonNode> rowsOf(Destination destination, String sql) {
    return untilDone(
        () -> {
          try {
            return clickHouse.rows(sql);
          } catch (Refusal refusal) {
            if (refusal.isMissingTable() || refusal.isMissingColumn()) {
              throw Tables.replaced(destination);
            }
            throw refusal;
          }
        });
  }

  public Tables tables() {
    return new Tables(pipeline, clickHouse);
  }

  /** Makes a table ready for these topics, and makes it first if there is none. */
  public Table open(Destination destination, List<TopicEntry> topics) {
    List<Shape.Document> shapes = shapesOf(topics);
    try {
      return untilDone(() -> tables().claim(tables().ensure(destination, shapes), topics));
    } catch (Tables.SpentGeneration e) {
      // A replay may have recorded a generation that is only newer than this view.
      if (control.refresh().get(Entries.TOPICS, e.topic.namespace()).equals(Optional.of(e.topic))) {
        Generations.spend(control, e.topic.namespace(), e.generation);
      }
      throw e;
    }
  }

  public ServerRun serverRun() {
    return untilDone(() -> ServerRun.of(clickHouse));
  }

  public List<Shape.Document> shapesOf(List<TopicEntry> topics) {
    return topics.stream().map(subjects::latestShape).toList();
  }

  public Catalog.Found describe(Destination destination, TableName storage) {
    return untilDone(() -> new Catalog(clickHouse).describe(destination, storage));
  }

  public Dates dates() {
    return untilDone(() -> Dates.of(clickHouse, pipeline.job().zone()));
  }

  /** Every collection's topic, as of the control topic's last refresh. */
  public Map<Namespace, TopicEntry> topics() {
    Map<Namespace, TopicEntry> topics = new TreeMap<>();
    control.all(Entries.TOPICS).values().forEach(topic -> topics.put(topic.namespace(), topic));
    return topics;
  }

  @Override
  public void close() {
    patience.close();
    control.close();
    clickHouse.close();
  }
}
