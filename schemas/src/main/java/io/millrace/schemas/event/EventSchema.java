package io.millrace.schemas.event;

import static org.apache.avro.Schema.Type.ARRAY;
import static org.apache.avro.Schema.Type.BOOLEAN;
import static org.apache.avro.Schema.Type.BYTES;
import static org.apache.avro.Schema.Type.DOUBLE;
import static org.apache.avro.Schema.Type.INT;
import static org.apache.avro.Schema.Type.LONG;
import static org.apache.avro.Schema.Type.MAP;
import static org.apache.avro.Schema.Type.NULL;
import static org.apache.avro.Schema.Type.RECORD;
import static org.apache.avro.Schema.Type.STRING;

import io.millrace.schemas.names.Names;
import io.millrace.schemas.types.Kind;
import io.millrace.schemas.types.Shape;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.JsonProperties;
import org.apache.avro.LogicalTypes;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/**
 * The Avro schema of a collection's events, from its shape and back. Each field is a union of null,
 * its type, and then any earlier types that this one cannot read. Only the first two are written.
 * The others let the newest schema read every record.
 */
public final class EventSchema {
  private static final String NAMESPACE = "millrace";
  private static final String KIND_PROPERTY = "bson";
  private static final String SUBTYPE_PROPERTY = "subtype";

  /** In the namespace of an earlier type's records. No field's name is escaped to this. */
  private static final String EARLIER = "._x0000_";

  private EventSchema() {}

  public static Schema of(Shape.Document shape) {
    return of(shape, List.of());
  }

  /** The schema that follows another. It keeps each field that the other has had in a record. */
  public static Schema after(String previous, Shape.Document shape) {
    return of(shape, imageFields(parse(previous)));
  }

  /** The shape that a schema was made from; empty if it is not one of ours. */
  public static Optional<Shape.Document> shapeOf(String schemaText) {
    try {
      Schema schema = parse(schemaText);
      if (!schema.getFullName().equals(NAMESPACE + ".Envelope")
          || schema.getField("after") == null) {
        return Optional.empty();
      }
      Shape.Document shape = document(imageFields(schema));
      return of(shape, imageFields(schema)).equals(schema) ? Optional.of(shape) : Optional.empty();
    } catch (AvroRuntimeException | IllegalArgumentException | IndexOutOfBoundsException foreign) {
      return Optional.empty();
    }
  }

  /** The dotted path of each field that is a union of several types. */
  public static Set<String> withEarlierTypes(String schemaText) {
    Set<String> paths = new HashSet<>();
    imageFields(parse(schemaText))
        .forEach(it -> findUnions(it.schema(), Names.original(it.name()), paths));
    return paths;
  }

  private static void findUnions(Schema union, String path, Set<String> into) {
    Schema value = value(union);
    if (union.getTypes().size() > 2) {
      into.add(path);
    } else if (value.getType() == RECORD) {
      value
          .getFields()
          .forEach(it -> findUnions(it.schema(), path + "." + Names.original(it.name()), into));
    } else if (value.getType() == ARRAY) {
      findUnions(value.getElementType(), path, into);
    } else if (value.getType() == MAP) {
      findUnions(value.getValueType(), path + ".*", into);
    }
  }

  /** Format 1 has a kind of its own for a decimal that was an integer before. */
  private static Schema parse(String text) {
    return new Schema.Parser()
        .parse(text.replaceAll("(\"bson\"\\s*:\\s*\"decimal)_once_integer", "$1"));
  }

  private static List<Schema.Field> imageFields(Schema envelope) {
    List<Schema.Field> fields = value(envelope.getField("after").schema()).getFields();
    return fields.subList(2, fields.size() - 1);
  }

  private static Schema of(Shape.Document shape, List<Schema.Field> earlier) {
    List<Schema.Field> fields = new ArrayList<>();
    fields.add(required(Names.ID, STRING));
    fields.add(required(Names.ID_TYPE, STRING));
    fields.addAll(fields(shape, NAMESPACE + ".fields", true, earlier));
    fields.add(new Schema.Field(Names.EXTRA, Schema.create(STRING), null, ""));
    Schema image = Schema.createUnion(Schema.create(NULL), record("Document", NAMESPACE, fields));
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

  private static List<Schema.Field> fields(
      Shape.Document shape, String path, boolean topLevel, List<Schema.Field> earlier) {
    Map<String, Shape> shapes = new LinkedHashMap<>(shape.fields());
    Map<String, Schema> unions = new HashMap<>();
    for (Schema.Field field : earlier) {
      shapes.computeIfAbsent(Names.original(field.name()), unused -> shape(value(field.schema())));
      unions.put(field.name(), field.schema());
    }
    List<Schema.Field> fields = new ArrayList<>();
    shapes.forEach(
        (name, field) -> {
          String avroName = Names.avroField(name, topLevel);
          fields.add(
              optional(avroName, union(field, path + "." + avroName, 0, unions.get(avroName))));
        });
    return fields;
  }

  /** {@code depth} counts the arrays and maps around it in its field, which share one path. */
  private static Schema union(Shape shape, String path, int depth, @Nullable Schema earlier) {
    List<Schema> before = earlier == null ? List.of() : earlier.getTypes();
    List<Schema> branches =
        new ArrayList<>(List.of(Schema.create(NULL), branch(shape, path, depth, before)));
    for (Schema old : before) {
      if (branches.stream().noneMatch(branch -> reads(branch, old))) {
        boolean scalar = !List.of(RECORD, ARRAY, MAP).contains(old.getType());
        String own = path + EARLIER + old.getType().getName() + depth;
        branches.add(scalar ? old : branch(shape(old), own, depth, before));
      }
    }
    return Schema.createUnion(branches);
  }

  /** It reads what the earlier branch of the same Avro type did. */
  private static Schema branch(Shape shape, String path, int depth, List<Schema> earlier) {
    if (shape instanceof Shape.Document document) {
      return record(
          "Fields",
          path,
          fields(
              document,
              path,
              false,
              find(earlier, RECORD).map(Schema::getFields).orElse(List.of())));
    }
    if (shape instanceof Shape.ArrayOf array) {
      return Schema.createArray(
          union(
              array.element(),
              path,
              depth + 1,
              find(earlier, ARRAY).map(Schema::getElementType).orElse(null)));
    }
    if (shape instanceof Shape.MapOf map) {
      return Schema.createMap(
          union(
              map.value(),
              path,
              depth + 1,
              find(earlier, MAP).map(Schema::getValueType).orElse(null)));
    }
    Shape.Scalar type = (Shape.Scalar) shape;
    Schema scalar = scalar(type.kind());
    scalar.addProp(KIND_PROPERTY, type.kind().name().toLowerCase(Locale.ROOT));
    if (type.subtype() != 0) {
      scalar.addProp(SUBTYPE_PROPERTY, Integer.toString(type.subtype()));
    }
    return scalar;
  }

  /** A union has one branch of each Avro type, and Avro widens an integer by itself. */
  private static boolean reads(Schema reader, Schema writer) {
    boolean numbers = reader.getLogicalType() == null && writer.getLogicalType() == null;
    List<Schema.Type> widening = List.of(INT, LONG, DOUBLE);
    int from = widening.indexOf(writer.getType());
    return reader.getType() == writer.getType()
        || (numbers && from >= 0 && widening.indexOf(reader.getType()) > from);
  }

  private static Optional<Schema> find(List<Schema> branches, Schema.Type type) {
    return branches.stream().filter(branch -> branch.getType() == type).findFirst();
  }

  private static Schema scalar(Kind kind) {
    return switch (kind) {
      case STRING, OBJECT_ID, UUID, REGEX, SYMBOL, CODE, EXTENDED_JSON -> Schema.create(STRING);
      case BINARY -> Schema.create(BYTES);
      case BOOLEAN -> Schema.create(BOOLEAN);
      case INT32 -> Schema.create(INT);
      case INT64 -> Schema.create(LONG);
      case DOUBLE -> Schema.create(DOUBLE);
      case DECIMAL ->
          LogicalTypes.decimal(Kind.DECIMAL_PRECISION, Kind.DECIMAL_SCALE)
              .addToSchema(Schema.create(BYTES));
      case DATE, TIMESTAMP -> LogicalTypes.timestampMillis().addToSchema(Schema.create(LONG));
    };
  }

  private static Shape.Document document(List<Schema.Field> avroFields) {
    Map<String, Shape> fields = new LinkedHashMap<>();
    avroFields.forEach(
        field -> fields.put(Names.original(field.name()), shape(value(field.schema()))));
    return new Shape.Document(Collections.unmodifiableMap(fields));
  }

  private static Shape shape(Schema branch) {
    return switch (branch.getType()) {
      case RECORD -> document(branch.getFields());
      case ARRAY -> new Shape.ArrayOf(shape(value(branch.getElementType())));
      case MAP -> new Shape.MapOf(shape(value(branch.getValueType())));
      default ->
          new Shape.Scalar(
              Kind.valueOf(String.valueOf(branch.getProp(KIND_PROPERTY)).toUpperCase(Locale.ROOT)),
              Integer.parseInt(Objects.requireNonNullElse(branch.getProp(SUBTYPE_PROPERTY), "0")));
    };
  }

  private static Schema value(Schema union) {
    return union.getTypes().get(1);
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
