package io.millrace.schemas.event;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.schemas.Json;
import io.millrace.schemas.RandomDocuments;
import io.millrace.schemas.binary.ByteSink;
import io.millrace.schemas.binary.ByteSource;
import io.millrace.schemas.names.Namespace;
import io.millrace.schemas.types.ExtendedJson;
import io.millrace.schemas.types.Shape;
import io.millrace.schemas.types.ShapeInference;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.avro.Schema;
import org.apache.avro.SchemaCompatibility;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.DecoderFactory;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.bson.codecs.BsonDocumentCodec;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The encoder's bytes, as Apache Avro's own reader sees it. */
class ImageEncoderTest {
  private static final DocumentKey KEY = new DocumentKey("7", "number");

  /** An event, and the shape that it was written with. */
  private record Written(BsonDocument document, Shape.Document shape, byte[] bytes) {
    static Written of(BsonDocument document, Shape.Document shape) {
      ByteSink out = new ByteSink();
      new Envelope(Op.CREATE, 1_000, 42).writeTo(out, Envelope.source(new Namespace("db", "c")));
      new ImageEncoder(shape).write(KEY, raw(document), out);
      out.put(Envelope.ABSENT);
      return new Written(document, shape, out.toArray());
    }

    GenericRecord read(Schema reader) throws IOException {
      var in = DecoderFactory.get().binaryDecoder(bytes, null);
      GenericRecord event =
          new GenericDatumReader<GenericRecord>(EventSchema.of(shape), reader).read(null, in);
      assertThat(in.isEnd()).isTrue();
      return event;
    }

    GenericRecord after() throws IOException {
      return (GenericRecord) read(EventSchema.of(shape)).get("after");
    }
  }

  static LongStream seeds() {
    return LongStream.range(0, Long.getLong("millrace.seeds", 15));
  }

  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void everyValueComesBackUnderItsOwnSchemaAndTheNewest(long seed) throws IOException {
    List<Written> events = sequence(seed);
    Schema newest = EventSchema.of(Shape.Document.EMPTY);
    for (Written event : events) {
      newest = EventSchema.after(newest.toString(), event.shape());
    }
    for (Written event : events) {
      for (Object image : List.of(event.after(), event.read(newest).get("after"))) {
        assertThat(AvroImage.comparable(AvroImage.document((GenericRecord) image)))
            .isEqualTo(AvroImage.comparable(event.document()));
      }
    }
  }

  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void ownDecoderGetsEveryValueBack(long seed) {
    for (Written event : sequence(seed)) {
      ByteSource in = new ByteSource(event.bytes(), 0);
      assertThat(Envelope.read(in)).isEqualTo(new Envelope(Op.CREATE, 1_000, 42));

      assertThat(ImageDecoder.isPresent(in)).isTrue();
      assertThat(DocumentKey.read(in)).isEqualTo(KEY);
      BsonValue typed = ImageDecoder.read(event.shape(), in);
      BsonValue whole = ExtendedJson.overlay(typed, ExtendedJson.readExtra(in.avroString()));
      assertThat(AvroImage.comparable(whole)).isEqualTo(AvroImage.comparable(event.document()));
      assertThat(in.take(in.remaining())).as("only the absent before is left").containsExactly(0);
    }
  }

  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void eachSchemaReadsEveryEarlierOneAndGivesItsShapeBack(long seed) {
    List<Schema> earlier = new ArrayList<>();
    for (Shape.Document shape : sequence(seed).stream().map(Written::shape).distinct().toList()) {
      String text =
          (earlier.isEmpty()
                  ? EventSchema.of(shape)
                  : EventSchema.after(earlier.get(earlier.size() - 1).toString(), shape))
              .toString();
      Schema schema = new Schema.Parser().parse(text);

      assertThat(EventSchema.shapeOf(text)).contains(shape);
      assertThat(earlier)
          .flatMap(
              writer ->
                  SchemaCompatibility.checkReaderWriterCompatibility(schema, writer)
                      .getResult()
                      .getIncompatibilities())
          .isEmpty();
      earlier.add(schema);
    }
    assertThat(earlier).hasSizeGreaterThan(3);
  }

  /** Each shape is inferred afresh, so fields go from any type to any other and back. */
  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void newestSchemaReadsEveryRecordHoweverTypesHaveMoved(long seed) throws IOException {
    RandomDocuments random = new RandomDocuments(seed);
    Schema schema = EventSchema.of(Shape.Document.EMPTY);
    Map<Written, Schema> events = new LinkedHashMap<>();
    for (int i = 0; i < 12; i++) {
      BsonDocument document = new BsonDocument();
      random.next().values().forEach(value -> document.put("f" + document.size() % 3, value));
      schema = EventSchema.after(schema.toString(), grow(Shape.Document.EMPTY, document));
      events.put(
          Written.of(document, EventSchema.shapeOf(schema.toString()).orElseThrow()), schema);
    }

    for (Map.Entry<Written, Schema> event : events.entrySet()) {
      assertThat(
              SchemaCompatibility.checkReaderWriterCompatibility(schema, event.getValue())
                  .getResult()
                  .getIncompatibilities())
          .isEmpty();
      var in = DecoderFactory.get().binaryDecoder(event.getKey().bytes(), null);
      assertThat(
              new GenericDatumReader<GenericRecord>(event.getValue(), schema)
                  .read(null, in)
                  .get("after"))
          .isNotNull();
      assertThat(in.isEnd()).isTrue();
    }
  }

  @Test
  void fieldCanHaveBeenADocumentAtEachDepth() {
    Schema schema = EventSchema.of(Shape.Document.EMPTY);
    for (String value : List.of("{a: 1}", "[{b: 1}]", "[[{c: 1}]]", "[['text']]")) {
      Schema writer = schema;
      Shape.Document shape = grow(Shape.Document.EMPTY, BsonDocument.parse("{x: " + value + "}"));
      schema = new Schema.Parser().parse(EventSchema.after(writer.toString(), shape).toString());

      assertThat(
              SchemaCompatibility.checkReaderWriterCompatibility(schema, writer)
                  .getResult()
                  .getIncompatibilities())
          .isEmpty();
    }
  }

  @Test
  void eventHasDebeziumsShape() throws IOException {
    BsonDocument document = BsonDocument.parse("{_id: 7, 'unit-price': 3, tags: ['a', null]}");
    Written event = Written.of(document, grow(Shape.Document.EMPTY, document));

    assertThat(Json.tree(event.read(EventSchema.of(event.shape())).toString()))
        .isEqualTo(
            Json.tree(
                """
                {"op": "c", "ts_ms": 1000, "before": null,
                 "source": {"db": "db", "collection": "c", "cluster_time": 42},
                 "after": {"_id": "7", "_id_type": "number", "unit_x002D_price": 3,
                           "tags": ["a", null], "_extra": ""}}
                """));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          2.5       | 3                   | 3.0    | ``
          2.5       | NumberDecimal('0.1') | 0.1   | {"v": {"$numberDecimal": "0.1"}}
          1         | 'large'             | null   | {"v": "large"}
          1         | 9007199254740993    | 9007199254740993 | {"v": {"$numberLong": "9007199254740993"}}
          'a'       | /b/i                | /b/i   | {"v": {"$regularExpression": {"pattern": "b", "options": "i"}}}
          ['a']     | ['b', true]         | [b, true] | {"v": ["b", true]}
          {a: 'x', b: 'x'} | {a: 'y', b: true} | {"a": "y", "b": "true"} | {"v": {"b": true}}
          'a'       | 12.5                | 12.5   | {"v": {"$numberDouble": "12.5"}}
          ['a']     | 'b'                 | [b]    | {"v": "b"}
          [1]       | 'b'                 | null   | {"v": "b"}
          [[[1]]]   | [[2], [3]]          | [[[2], [3]]] | {"v": [[{"$numberInt": "2"}], [{"$numberInt": "3"}]]}
          [[1]]     | [2, [3]]            | [[2], [3]] | {"v": [{"$numberInt": "2"}, [{"$numberInt": "3"}]]}
          [[1]]     | []                  | []     | ``
          """)
  void fieldHasTheNearestValueAndExtraOnlyTheMisfits(
      String first, String later, String field, String extra) throws IOException {
    BsonDocument document = BsonDocument.parse("{v: " + later + "}");
    Shape.Document shape =
        grow(grow(Shape.Document.EMPTY, BsonDocument.parse("{v: " + first + "}")), document);
    GenericRecord after = Written.of(document, shape).after();

    assertThat(String.valueOf(after.get("v"))).isEqualTo(field);
    assertThat(after.get("_extra")).hasToString(extra);
  }

  @ParameterizedTest
  @ValueSource(strings = {"[%s]", "{'0': %s}"})
  void manyEmptyElementsOfAWideTypeDoNotBlowTheRecordUp(String container) throws IOException {
    String wide = IntStream.range(0, 900).mapToObj(i -> "f" + i + ": 1").collect(joining(","));
    BsonDocument first = BsonDocument.parse("{v: " + container.formatted("{" + wide + "}") + "}");
    BsonDocument entries = new BsonDocument();
    IntStream.range(0, 20_000).forEach(i -> entries.put(Integer.toString(i), new BsonDocument()));
    BsonDocument document =
        new BsonDocument(
            "v", first.isArray("v") ? new BsonArray(List.copyOf(entries.values())) : entries);
    Written event = Written.of(document, grow(Shape.Document.EMPTY, first));

    assertThat(event.bytes().length).isLessThan(1 << 20);
    assertThat(AvroImage.document(event.after())).isEqualTo(document);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "not JSON",
        "\"string\"",
        "{\"type\": \"record\", \"name\": \"millrace.Envelope\", \"fields\": []}",
        "{\"type\": \"record\", \"name\": \"millrace.Envelope\", \"fields\":"
            + " [{\"name\": \"after\", \"type\": [\"null\"]}]}"
      })
  void foreignSchemaHasNoShape(String text) {
    assertThat(EventSchema.shapeOf(text)).isEmpty();
  }

  /** Writes documents as capture does: the shape grows only when the encoder says it should. */
  private static List<Written> sequence(long seed) {
    RandomDocuments random = new RandomDocuments(seed);
    List<Written> events = new ArrayList<>();
    Shape.Document shape = Shape.Document.EMPTY;
    for (int i = 0; i < 30; i++) {
      BsonDocument document = random.next();
      ImageEncoder encoder = new ImageEncoder(shape);
      encoder.write(KEY, raw(document), new ByteSink());
      Shape.Document grown = grow(shape, document);
      if (!encoder.outgrown()) {
        assertThat(grown).as("the shape after a document that did not outgrow it").isEqualTo(shape);
      }
      // A frozen shape, too, must lose nothing.
      events.add(Written.of(document, i % 5 == 0 ? shape : grown));
      shape = grown;
    }
    return events;
  }

  private static Shape.Document grow(Shape.Document known, BsonDocument document) {
    ShapeInference inference = new ShapeInference();
    inference.add(raw(document));
    return inference.grow(known);
  }

  private static RawBsonDocument raw(BsonDocument document) {
    return new RawBsonDocument(document, new BsonDocumentCodec());
  }
}
