package io.millrace.ops.check;

import static java.util.stream.Collectors.joining;

import io.millrace.runtime.config.KafkaSettings;
import io.millrace.schemas.event.EventSchema;
import io.millrace.schemas.names.Namespace;
import io.millrace.schemas.types.Shape;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.apache.flink.formats.avro.typeutils.AvroSchemaConverter;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/** The DDL with which Flink SQL reads a collection's topic as a table of its live documents. */
final class FlinkSql {
  private final List<String> leftOut = new ArrayList<>();

  private FlinkSql() {}

  static String ddl(KafkaSettings kafka, Namespace collection, String topic, String schema) {
    FlinkSql sql = new FlinkSql();
    Shape.Document readable =
        sql.readableFields(
            EventSchema.shapeOf(schema).orElseThrow(), "", EventSchema.withEarlierTypes(schema));
    RowType event =
        (RowType)
            AvroSchemaConverter.convertToDataType(EventSchema.of(readable).toString())
                .getLogicalType();
    String columns =
        event.getFields().stream()
            .filter(field -> !field.getName().equals("before"))
            .map(
                field ->
                    "  %s %s,\n".formatted(identifier(field.getName()), column(field.getType())))
            .collect(joining());
    return sql.notes(kafka)
        + """
        CREATE TABLE %s (
          `id` STRING NOT NULL,
          `id_type` STRING NOT NULL,
        %s  PRIMARY KEY (`id`, `id_type`) NOT ENFORCED
        ) WITH (
        %s
        );"""
            .formatted(identifier(collection.collection()), columns, options(kafka, topic));
  }

  private String notes(KafkaSettings kafka) {
    StringBuilder notes = new StringBuilder();
    for (String field : leftOut) {
      notes.append(
          "-- Left out: %s, which has had another type. Flink SQL has no type for both.\n"
              .formatted(field.replaceAll("\\R", " ")));
    }
    // Their values may be secrets.
    for (String key : new TreeSet<>(kafka.properties().keySet())) {
      notes.append("-- Add 'properties.%s' if the brokers need it.\n".formatted(key));
    }
    if (kafka.registryUsername() != null) {
      notes.append(
          "-- For both key and value, add 'avro-confluent.basic-auth.credentials-source' ="
              + " 'USER_INFO' and 'avro-confluent.basic-auth.user-info'.\n");
    }
    return notes.toString();
  }

  private static String options(KafkaSettings kafka, String topic) {
    String registry = kafka.registryUrl() + "/apis/ccompat/v7";
    Map<String, String> options = new LinkedHashMap<>();
    options.put("connector", "upsert-kafka");
    options.put("topic", topic);
    options.put("properties.bootstrap.servers", kafka.bootstrapServers());
    options.put("properties.isolation.level", "read_committed");
    options.put("key.format", "avro-confluent");
    options.put("key.avro-confluent.url", registry);
    options.put("value.format", "avro-confluent");
    options.put("value.avro-confluent.url", registry);
    options.put("value.fields-include", "EXCEPT_KEY");
    return options.entrySet().stream()
        .map(
            option ->
                "  '%s' = '%s'".formatted(option.getKey(), option.getValue().replace("'", "''")))
        .collect(joining(",\n"));
  }

  /** A row is written one field to a line. */
  private static String column(LogicalType type) {
    if (!(type instanceof RowType row)) {
      return type(type);
    }
    return row.getFields().stream()
            .map(field -> "    " + identifier(field.getName()) + " " + type(field.getType()))
            .collect(joining(",\n", "ROW<\n", "\n  >"))
        + (row.isNullable() ? "" : " NOT NULL");
  }

  /** Avro names have no brackets, so only types are replaced. */
  private static String type(LogicalType type) {
    return type.asSerializableString()
        .replace("VARCHAR(2147483647)", "STRING")
        .replace("VARBINARY(2147483647)", "BYTES");
  }

  private static String identifier(String name) {
    return "`" + name.replace("`", "``") + "`";
  }

  private Shape.Document readableFields(
      Shape.Document document, String prefix, Set<String> retyped) {
    Map<String, Shape> fields = new LinkedHashMap<>();
    document
        .fields()
        .forEach(
            (name, field) ->
                readable(field, prefix + name, retyped).ifPresent(it -> fields.put(name, it)));
    return new Shape.Document(fields);
  }

  private Optional<Shape> readable(Shape shape, String path, Set<String> retyped) {
    if (retyped.contains(path)) {
      leftOut.add(path);
      return Optional.empty();
    }
    if (shape instanceof Shape.Document document) {
      Shape.Document fields = readableFields(document, path + ".", retyped);
      return fields.fields().isEmpty() ? Optional.empty() : Optional.of(fields);
    }
    if (shape instanceof Shape.ArrayOf array) {
      return readable(array.element(), path, retyped).map(Shape.ArrayOf::new);
    }
    if (shape instanceof Shape.MapOf map) {
      return readable(map.value(), path + ".*", retyped).map(Shape.MapOf::new);
    }

    return Optional.of(shape);
  }
}
