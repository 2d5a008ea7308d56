package io.millrace.system.rows;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.column.Dates;
import io.millrace.load.route.Destination;
import io.millrace.load.route.Routing;
import io.millrace.load.row.Block;
import io.millrace.load.row.BlockInsert;
import io.millrace.load.row.Event;
import io.millrace.load.row.Layout;
import io.millrace.load.row.Outgrown;
import io.millrace.load.row.RowPlan;
import io.millrace.load.table.DeleteMarkers;
import io.millrace.load.table.IdKind;
import io.millrace.load.table.TableManager;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.PipelineFile;
import io.millrace.runtime.retry.Retrier;
import io.millrace.schemas.binary.ByteSink;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.event.Envelope;
import io.millrace.schemas.event.ImageEncoder;
import io.millrace.schemas.event.Op;
import io.millrace.schemas.event.WireFormat;
import io.millrace.schemas.names.Namespace;
import io.millrace.schemas.types.Shape;
import io.millrace.schemas.types.ShapeInference;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.RawBsonDocument;
import org.bson.codecs.BsonDocumentCodec;

/**
 * Takes documents through the type rules and both encoders into the real ClickHouse, as one subtask
 * would, but with no Kafka and no Flink between. It keeps its own idea of the table until it loads.
 */
final class Loading implements AutoCloseable {
  private static final AtomicLong OFFSETS = new AtomicLong();

  final List<String> misfits = new ArrayList<>();
  private final Pipeline pipeline;
  private final ClickHouse clickHouse;
  private final Namespace collection;
  private final Destination destination;
  private Shape.Document shape = Shape.Document.EMPTY;
  private Layout layout;

  /** {@code options} are the route's, each as {@code key: value}. */
  Loading(String collection, Table table, String behavior, String... options) {
    this.collection = Namespace.parse(collection);
    String file =
        """
        kafka: {bootstrap.servers: "127.0.0.1:1", registry.url: "http://127.0.0.1:1"}
        sink: {jdbc-url: "%s"}
        pipeline: {name: rows, local-time-zone: Asia/Kathmandu, schema.change.behavior: %s}
        route:
          - source-table: .*
            sink-table: %s
        """
                .formatted(table.url(), behavior, table.routedName())
            + String.join("\n", options).indent(4);
    pipeline = PipelineFile.read(file, Set.of(Pipeline.Side.LOAD), Map.of());
    clickHouse = new ClickHouse(pipeline.sink(), Retrier.upTo(Duration.ofSeconds(30)));
    destination = new Routing(pipeline).of(this.collection).get(0);
  }

  Loading load(String... documents) {
    return load(Stream.of(documents).map(BsonDocument::parse).toList());
  }

  Loading load(List<BsonDocument> documents) {
    return evolve(documents).insert(documents.stream().map(this::event).toList());
  }

  /** Grows the schema and the table for these documents. */
  Loading evolve(List<BsonDocument> documents) {
    ShapeInference inference = new ShapeInference();
    documents.forEach(document -> inference.add(raw(document)));
    shape = inference.grow(shape);
    var table =
        clickHouse.retry(
            () -> new TableManager(pipeline.job(), clickHouse).ensure(destination, List.of(shape)));
    layout =
        Layout.of(table, List.of(shape), Dates.of(clickHouse, pipeline.job().zone()), Set.of());
    return this;
  }

  Event event(BsonDocument document) {
    return event(document, UnaryOperator.identity());
  }

  Event event(BsonDocument document, UnaryOperator<byte[]> damage) {
    DocumentKey key = DocumentKey.of(document.get("_id"));
    ByteSink value = new ByteSink();
    value.put(WireFormat.frame(2));
    new Envelope(Op.UPDATE, 0, 0).writeTo(value, Envelope.source(collection));
    new ImageEncoder(shape).write(key, raw(document), value);
    value.put(Envelope.ABSENT);
    return event(key, damage.apply(value.toArray()));
  }

  Event tombstone(int id) {
    return event(DocumentKey.of(new BsonInt32(id)), null);
  }

  private static Event event(DocumentKey key, byte[] value) {
    ByteSink framed = new ByteSink();
    framed.put(WireFormat.frame(1));
    key.writeTo(framed);
    // A generation this high makes versions that are negative as signed numbers.
    return Event.of(
        new ConsumerRecord<>("topic", 0, OFFSETS.getAndIncrement(), framed.toArray(), value),
        9_000_000);
  }

  /** Inserts one batch, passing over events that are damaged. */
  Loading insert(List<Event> events) {
    for (Set<String> asked = new HashSet<>(); ; ) {
      Block block = new Block(layout);
      RowPlan plan = new RowPlan(layout, shape, collection, misfits::add, RowPlan.Copying.ALL);
      List<DeleteMarkers.Change> changes = new ArrayList<>();
      int counted = misfits.size();
      Event last = null;
      try {
        for (Event event : events) {
          last = event;
          if (plan.append(event, block)) {
            changes.add(
                new DeleteMarkers.Change(
                    event.documentKey(), collection.toString(), event.version()));
          }
        }
        return store(block, changes);
      } catch (Outgrown outgrown) {
        misfits.subList(counted, misfits.size()).clear();
        assertThat(asked.add(outgrown.column + last.version())).as("a change is made").isTrue();
        IdKind id = IdKind.of(last.documentKey());
        var table =
            clickHouse.retry(
                () ->
                    new TableManager(pipeline.job(), clickHouse)
                        .widen(layout.table(), outgrown.document, id));
        layout = Layout.of(table, List.of(shape), layout.dates(), Set.of());
      }
    }
  }

  private Loading store(Block block, List<DeleteMarkers.Change> changes) {
    BlockInsert insert =
        new BlockInsert(
            block,
            UUID.randomUUID().toString(),
            layout.table().hasMovingRows() ? changes : List.of());
    try {
      insert.run(clickHouse);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return this;
  }

  private static RawBsonDocument raw(BsonDocument document) {
    return new RawBsonDocument(document, new BsonDocumentCodec());
  }

  @Override
  public void close() {
    clickHouse.close();
  }
}
