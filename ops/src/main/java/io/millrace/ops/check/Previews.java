package io.millrace.ops.check;

import io.millrace.capture.mask.Mask;
import io.millrace.capture.mask.MaskResolver;
import io.millrace.capture.mongo.Mongo;
import io.millrace.capture.topics.Sample;
import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.column.TypeMapping;
import io.millrace.load.route.Destination;
import io.millrace.load.route.Routing;
import io.millrace.load.table.ColumnPlan;
import io.millrace.load.table.TableCatalog;
import io.millrace.load.table.TableManager;
import io.millrace.runtime.check.Finding;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.Route;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.registry.Registry;
import io.millrace.runtime.registry.Subjects;
import io.millrace.runtime.retry.Retrier;
import io.millrace.runtime.sql.Sql;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.event.EventSchema;
import io.millrace.schemas.names.Namespace;
import io.millrace.schemas.types.MixedField;
import io.millrace.schemas.types.Shape;
import io.millrace.schemas.types.ShapeInference;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** Each collection's topic and shape: as capture has recorded them, or else as it would. */
final class Previews {
  private static final Duration RETRY_LIMIT = Duration.ofSeconds(10);

  private final Pipeline pipeline;
  private final NavigableMap<Namespace, Shape.Document> shapes = new TreeMap<>();
  private final Map<Namespace, String> topics = new HashMap<>();
  private final Map<Namespace, String> schemas = new HashMap<>();
  private final List<Finding> mixedFields = new ArrayList<>();

  private Previews(Pipeline pipeline) {
    this.pipeline = pipeline;
  }

  static Previews read(Pipeline pipeline) {
    Previews previews = new Previews(pipeline);
    try (Retrier retrier = Retrier.upTo(RETRY_LIMIT);
        ControlTopic control = ControlTopic.latest(pipeline, retrier)) {
      previews.addRecorded(control.refresh(), retrier);
      if (pipeline.sourceSection() != null) {
        previews.addSampled(control, retrier);
        control
            .topics()
            .names(previews.shapes.keySet())
            .forEach((topic, name) -> previews.topics.put(name, topic));
      }
    }
    return previews;
  }

  Set<Namespace> collections() {
    return shapes.keySet();
  }

  List<Finding> mixedFields() {
    return mixedFields;
  }

  /** Load cannot make a table until its sorting key's columns are known, so a typo holds it up. */
  List<Finding> unknownSortColumns() {
    List<Finding> findings = new ArrayList<>();
    new Routing(pipeline)
        .byTable(shapes.keySet())
        .forEach(
            (table, names) -> {
              ColumnPlan plan =
                  new ColumnPlan(new TypeMapping(pipeline.job().zone()), table.options());
              List<String> unknown = new ArrayList<>(table.options().orderBy());
              unknown.removeIf(term -> !term.matches("\\w+"));
              plan.grow(plan.first(), names.stream().map(shapes::get).toList())
                  .forEach(column -> unknown.remove(column.name()));
              for (String column : unknown) {
                findings.add(
                    Finding.warning(
                        table.name().toString(),
                        "order-by names %s, which no document seen so far has.".formatted(column),
                        "Correct it, or give the column a type under the route's columns."));
              }
            });
    return findings;
  }

  /**
   * Has ClickHouse judge each table that is still to be made, if its route has a say in its
   * definition.
   */
  List<Finding> refusedDefinitions() {
    List<Finding> findings = new ArrayList<>();
    try (Retrier retrier = Retrier.upTo(RETRY_LIMIT);
        ClickHouse clickHouse = new ClickHouse(pipeline.sink(), retrier, RETRY_LIMIT)) {
      new Routing(pipeline)
          .byTable(shapes.keySet())
          .forEach(
              (table, names) -> {
                if (!table.options().equals(Route.Options.DEFAULT)) {
                  rehearse(clickHouse, table, names).ifPresent(findings::add);
                }
              });
    }
    return findings;
  }

  private Optional<Finding> rehearse(
      ClickHouse clickHouse, Destination table, List<Namespace> names) {
    TableManager tables = new TableManager(pipeline.job(), clickHouse);
    try {
      return clickHouse.retry(
              () ->
                  new TableCatalog(clickHouse).describe(table).table().isPresent()
                      || tables.rehearse(table, names.stream().map(shapes::get).toList()))
          ? Optional.empty()
          : Optional.of(
              Finding.warning(
                  ClickHouse.SERVER,
                  "This user may not make temporary tables, so the routes' order-by, partition-by, ttl and columns have not been tried.",
                  "GRANT CREATE ARBITRARY TEMPORARY TABLE ON *.* TO "
                      + Sql.name(pipeline.sink().username())));
    } catch (TableManager.NotYet later) {
      return Optional.empty();
    } catch (MillraceException e) {
      return Optional.of(
          Finding.failed(table.name().toString(), String.valueOf(e.getMessage()), ""));
    }
  }

  /** A table that several collections feed has its DDL under the first. */
  List<Preview> describe(boolean flinkSql) {
    Map<Namespace, List<Preview.Table>> tables =
        pipeline.sinkSection() == null ? Map.of() : tables();
    List<Preview> previews = new ArrayList<>();
    shapes.forEach(
        (name, shape) -> {
          String topic = Objects.requireNonNull(topics.get(name));
          previews.add(
              new Preview(
                  name.toString(),
                  topic,
                  tables.getOrDefault(name, List.of()),
                  flinkSql
                      ? FlinkSql.ddl(
                          pipeline.kafka(),
                          name,
                          topic,
                          schemas.getOrDefault(name, EventSchema.of(shape).toString()))
                      : null));
        });
    return previews;
  }

  private void addRecorded(ControlTopic control, Retrier retrier) {
    Subjects subjects = new Subjects(control, new Registry(pipeline.kafka()), retrier);
    for (TopicEntry topic : control.topics().all().values()) {
      if (pipeline.sourceSection() == null
          || pipeline.source().selection().includes(topic.namespace())) {
        shapes.put(topic.namespace(), subjects.latestShape(topic));
        topics.put(topic.namespace(), topic.topic());
        subjects
            .latest(topic.valueSubject())
            .ifPresent(it -> schemas.put(topic.namespace(), it.text()));
      }
    }
  }

  private void addSampled(ControlTopic control, Retrier retrier) {
    try (Mongo mongo = Mongo.open(pipeline.source(), retrier, RETRY_LIMIT.multipliedBy(3))) {
      for (var entry : mongo.collections(pipeline.source().selection())) {
        Namespace name = entry.namespace();
        Shape.Document known = shapes.getOrDefault(name, Shape.Document.EMPTY);
        shapes.put(name, known);
        Optional<Mask> mask =
            MaskResolver.recorded(pipeline.transforms(), control, name, Optional.of(entry));
        if (mask.isPresent()) {
          Sample sample = Sample.of(mongo, name, mask.get());
          ShapeInference inference = sample.inference();
          if (known.fields().isEmpty()) {
            shapes.put(name, inference.grow(known));
            schemas.remove(name);
          }
          for (MixedField field :
              MixedField.worst(
                  inference.mixedFields(
                      inference.follow(inference.grow(known), sample.complete(), path -> true)))) {
            mixedFields.add(Finding.warning(name.toString(), field.problem(), field.fix()));
          }
        }
      }
    }
  }

  private Map<Namespace, List<Preview.Table>> tables() {
    Map<Namespace, List<Preview.Table>> tables = new HashMap<>();
    try (Retrier retrier = Retrier.upTo(RETRY_LIMIT);
        ClickHouse clickHouse = new ClickHouse(pipeline.sink(), retrier, RETRY_LIMIT)) {
      new Routing(pipeline)
          .byTable(shapes.keySet())
          .forEach(
              (destination, names) -> {
                Preview.Table table = clickHouse.retry(() -> table(clickHouse, destination, names));
                for (Namespace name : names) {
                  tables
                      .computeIfAbsent(name, unused -> new ArrayList<>())
                      .add(
                          name.equals(names.get(0))
                              ? table
                              : new Preview.Table(table.table(), table.exists(), List.of()));
                }
              });
    }
    return tables;
  }

  private Preview.Table table(
      ClickHouse clickHouse, Destination destination, List<Namespace> names) {
    List<Shape.Document> fed = names.stream().map(shapes::get).toList();
    TableCatalog.Found found = new TableCatalog(clickHouse).describe(destination);
    List<String> ddl = new ArrayList<>();
    if (found.table().isPresent()) {
      ddl.add(found.table().get().definition());
      ddl.addAll(new TableManager(pipeline.job(), clickHouse).changes(found, fed));
    } else {
      ddl.addAll(TableManager.definition(pipeline, destination, fed));
    }
    return new Preview.Table(destination.name().toString(), found.table().isPresent(), ddl);
  }
}
