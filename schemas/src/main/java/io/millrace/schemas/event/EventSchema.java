package io.millrace.schemas.event;

import static org.apache.avro.Schema.Type.BOOLEAN;
import static org.apache.avro.Schema.Type.BYTES;
import static org.apache.avro.Schema.Type.DOUBLE;
import static org.apache.avro.Schema.Type.INT;
import static org.apache.avro.Schema.Type.LONG;
import static org.apache.avro.Schema.Type.NULL;
import static org.apache.avro.Schema.Type.STRING;

import io.millrace.schemas.names.Names;
import io.millrace.schemas.types.Kind;
import io.millrace.schemas.types.Shape;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.JsonProperties;
import org.apache.avro.LogicalTypes;
import org.apache.avro.Schema;

/** The Avro schema of a collection's events, from its shape and back. */
public final class EventSchema {
  private static final String NAMESPACE = "millrace";
  private static final String KIND_PROPERTY = "bson";

  private EventSchema() {}

  public static Schema of(Shape.Document shape) {
    List<Schema.Field> fields = new ArrayList<>();
    fields.add(required(Names.ID, STRING));
    fields.add(required(Names.ID_TYPE, STRING));
    fields.addAll(fields(shape, NAMESPACE + ".fields", true));
    fields.add(new Schema.Field(Names.EXTRA, Schema.create(STRING), null, ""));
    Schema image = nullable(record("Document", NAMESPACE, fields));
    Schema source =
        record(
            "Source",
            NAMESPACE,
            List.of(
                required("db", STRING),
                required("collection", STRING),
                required("cluster_time", LONG)));
    // "after" comes first so that a reader that wants no more can stop there.
    return record(
        "Envelope",
        NAMESPACE,
        List.of(
            required("op", STRING),
            required("ts_ms", LONG),
            new Schema.Field("source", source),
            optional("after", image),
            optional("before", image)));
  }

  /** The shape that a schema was made from; empty if it is not one of ours. */
  public static Optional<Shape.Document> shapeOf(String schemaText) {
    try {
      Schema schema = new Schema.Parser().parse(schemaText);
      if (!schema.getFullName().equals(NAMESPACE + ".Envelope")
          || schema.getField("after") == null) {
        return Optional.empty();
      }
      List<Schema.Field> fields = value(schema.getField("after").schema()).getFields();
      Shape.Document shape = document(fields.subList(2, fields.size() - 1));
      return of(shape).equals(schema) ? Optional.of(shape) : Optional.empty();
    } catch (AvroRuntimeException | IllegalArgumentException | IndexOutOfBoundsException foreign) {
      return Optional.empty();
    }
  }

  private static List<Schema.Field> fields(Shape.Document shape, String path, boolean topLevel) {
    List<Schema.Field> fields = new ArrayList<>();
    shape
        .fields()
        .forEach(
            (name, field) -> {
              String avroName = Names.avroField(name, topLevel);
              fields.add(optional(avroName, union(field, path + "." + avroName)));
            });
    return fields;
  }

  private static Schema union(Shape shape, String path) {
    if (shape instanceof Shape.Document document) {
      return nullable(record("Fields", path, fields(document, path, false)));
    }
    if (shape instanceof Shape.ArrayOf array) {
      return nullable(Schema.createArray(union(array.element(), path)));
    }
    if (shape instanceof Shape.MapOf map) {
      return nullable(Schema.createMap(union(map.value(), path)));
    }
    Kind kind = ((Shape.Scalar) shape).kind();
    Schema scalar = scalar(kind);
    scalar.addProp(KIND_PROPERTY, kind.name().toLowerCase(Locale.ROOT));
    return kind == Kind.DECIMAL_ONCE_INTEGER
        ? Schema.createUnion(Schema.create(NULL), scalar, Schema.create(LONG))
        : nullable(scalar);
  }

  private static Schema scalar(Kind kind) {
    return switch (kind) {
      case STRING, OBJECT_ID, UUID, REGEX, SYMBOL, CODE, EXTENDED_JSON -> Schema.create(STRING);
      case BINARY -> Schema.create(BYTES);
      case BOOLEAN -> Schema.create(BOOLEAN);
      case INT32 -> Schema.create(INT);
      case INT64 -> Schema.create(LONG);
      case DOUBLE -> Schema.create(DOUBLE);
      case DECIMAL, DECIMAL_ONCE_INTEGER ->
          LogicalTypes.decimal(Kind.DECIMAL_PRECISION, Kind.DECIMAL_SCALE)
              .addToSchema(Schema.create(BYTES));
      case DATE, TIMESTAMP -> LogicalTypes.timestampMillis().addToSchema(Schema.create(LONG));
    };
  }

  private static Shape.Document document(List<Schema.Field> avroFields) {
    Map<String, Shape> fields = new LinkedHashMap<>();
    avroFields.forEach(field -> fields.put(Names.original(field.name()), shape(field.schema())));
    return new Shape.Document(Collections.unmodifiableMap(fields));
  }

  private static Shape shape(Schema union) {
    Schema value = value(union);
    return switch (value.getType()) {
      case RECORD -> document(value.getFields());
      case ARRAY -> new Shape.ArrayOf(shape(value.getElementType()));
      case MAP -> new Shape.MapOf(shape(value.getValueType()));
      default ->
          new Shape.Scalar(
              Kind.valueOf(String.valueOf(value.getProp(KIND_PROPERTY)).toUpperCase(Locale.ROOT)));
    };
  }

  private static Schema value(Schema union) {
    return union.getTypes().get(1);
  }

  private static Schema nullable(Schema value) {
    return Schema.createUnion(Schema.create(NULL), value);
  }

  private static Schema record(String name, String namespace, List<Schema.Field> fields) {
    return Schema.createRecord(name, null, namespace, false, fields);
  }

  private static Schema.Field required(String name, Schema.Type type) {
    return new Schema.Field(name, Schema.create(type));
  }

  private static Schema.Field optional(String name, Schema union) {
    return new Schema.Field(name, union, null, JsonProperties.NULL_VALUE);
  }
}
