package io.millrace.load.sink;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.column.Dates;
import io.millrace.load.row.Event;
import io.millrace.load.row.RowPlan;
import io.millrace.load.table.TableManager;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.metrics.Metric;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.runtime.registry.Subjects;
import io.millrace.runtime.retry.RestartException;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.event.Op;
import io.millrace.schemas.event.WireFormat;
import io.millrace.schemas.types.Shape;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** Turns Kafka records into inserts, for a subtask of the job or for a replay. Not thread-safe. */
public final class RecordLoader implements AutoCloseable {
  /**
   * Open batches get this part of the heap, and as much again may be on its way to the server. A
   * buffer grows by doubling, so each can take twice what it holds.
   */
  private static final int HEAP_SHARE = 16;

  private static final int NO_SCHEMA = -2;
  private static final int MAX_SCHEMAS = 8;

  private record Incarnation(TableName storage, String token) {}

  private final Pipeline pipeline;
  private final ClickHouse clickHouse;
  private final ControlTopic control;
  private final Subjects subjects;
  private final StatusReporter reporter;
  private final Inserter inserter;
  private final EarlyFlush early = new EarlyFlush();
  private final RowPlan.Copying copying;
  private final long maxOpenBytes;
  private final Map<Incarnation, TableWriter> writers = new LinkedHashMap<>();
  private final IdentityHashMap<PartitionRoute, PartitionWriter> partitionWriters =
      new IdentityHashMap<>();
  private @Nullable Dates dates;
  private @Nullable PartitionWriter lastWriter;

  /** Never less than what the open batches hold. */
  private long openBytes;

  /** {@code sharers} is how many loaders may share this JVM's heap. */
  public RecordLoader(
      Pipeline pipeline,
      ClickHouse clickHouse,
      ControlTopic control,
      Subjects subjects,
      StatusReporter reporter,
      int sharers,
      RowPlan.Copying copying) {
    this.copying = copying;
    this.pipeline = pipeline;
    this.clickHouse = clickHouse;
    this.control = control;
    this.subjects = subjects;
    this.reporter = reporter;
    maxOpenBytes = Runtime.getRuntime().maxMemory() / HEAP_SHARE / sharers;
    inserter = new Inserter(clickHouse, maxOpenBytes);
  }

  /** Adds a record to its tables' batches. Returns false for one that is not Millrace's. */
  @SuppressWarnings("ReferenceEquality") // Each partition has one route for as long as it is read.
  public boolean write(ConsumerRecord<byte[], byte[]> record, PartitionRoute route) {
    PartitionWriter writer = lastWriter;
    if (writer == null || writer.route != route) {
      writer = partitionWriters.computeIfAbsent(route, PartitionWriter::new);
      lastWriter = writer;
    }
    boolean ours = writer.write(record);
    if (openBytes > maxOpenBytes) {
      sendLargest();
    }
    return ours;
  }

  /** Sends the batches that have reached their age, and perhaps one more. */
  public void sendDue(long nowMillis) {
    inserter.throwIfFailed();
    long now = System.nanoTime();
    writers.values().forEach(writer -> writer.sendIfOld(now));
    if (pipeline.sink().batch().eager()) {
      early
          .choose(
              writers.values().stream().flatMap(writer -> writer.candidate(nowMillis)), nowMillis)
          .ifPresent(TableWriter::send);
    }
  }

  /** Returns once ClickHouse has every row that was written. */
  public void flush() {
    writers.values().forEach(TableWriter::send);
    openBytes = 0;
    inserter.awaitAll();
  }

  /** Has the next records look at their tables again. Call it after {@link #flush}. */
  public void forgetTables() {
    writers.clear();
    partitionWriters.clear();
    lastWriter = null;
  }

  public long storedRows() {
    return inserter.storedRows();
  }

  private void sendLargest() {
    openBytes = writers.values().stream().mapToLong(TableWriter::openBytes).sum();
    while (openBytes > maxOpenBytes * 3 / 4) {
      TableWriter largest =
          Collections.max(writers.values(), Comparator.comparingLong(TableWriter::openBytes));
      openBytes -= largest.openBytes();
      largest.send();
    }
  }

  private TableWriter tableWriter(TableTarget target, Shape.Document shape) {
    Dates range = dates == null ? Dates.of(clickHouse, pipeline.job().zone()) : dates;
    dates = range;
    return writers.computeIfAbsent(
        new Incarnation(target.storage(), target.token()),
        unused ->
            new TableWriter(
                clickHouse,
                new TableManager(pipeline.job(), clickHouse),
                inserter,
                target,
                pipeline.sink().batch(),
                range,
                shape));
  }

  @Override
  public void close() {
    inserter.close();
  }

  /** Writes one partition's records. For each schema it has a row writer for each table. */
  private final class PartitionWriter {
    private final PartitionRoute route;
    private final TopicEntry topic;
    private final Header usualHeader;
    private final Map<Integer, TableWriter.RowWriter[]> rowWriters = new HashMap<>();
    private @Nullable Event lastDelete;
    private byte[] lastFrame = {};
    private int lastSchemaId = NO_SCHEMA;

    PartitionWriter(PartitionRoute route) {
      this.route = route;
      topic = route.topic();
      List.of(Metric.MISFITS, Metric.DEAD_LETTERS).forEach(reporter.of(topic.namespace())::number);
      usualHeader = WireFormat.generationHeader(topic.generation());
    }

    boolean write(ConsumerRecord<byte[], byte[]> record) {
      Header header = record.headers().lastHeader(usualHeader.key());
      int generation =
          header == null || Arrays.equals(header.value(), usualHeader.value())
              ? topic.generation()
              : otherGeneration(record);
      Event read = generation < 0 ? null : Event.of(record, generation);
      if (read == null) {
        return false;
      }
      Event event = read.following(lastDelete);
      lastDelete = event.op() == Op.DELETE ? event : null;
      int schemaId = event.op() == null ? NO_SCHEMA : schemaId(event.value());
      TableWriter.RowWriter[] open = rowWriters.get(schemaId);
      if (open == null) {
        Optional<Shape.Document> shape = shape(schemaId, header != null);
        if (shape.isEmpty()) {
          return false;
        }
        open = open(schemaId, shape.get());
      }
      for (int i = 0; i < open.length; i++) {
        TableTarget target = route.targets().get(i);
        boolean earlier = record.offset() < target.fromOffset();
        if (!open[i].hasRowFor(event)) {
          continue;
        }
        long bytes = earlier ? 0 : open[i].write(event);
        if (bytes < 0) {
          return false;
        }
        target.lastRow().set(event, earlier);
        openBytes += bytes;
      }
      return true;
    }

    private int schemaId(byte[] value) {
      if (lastSchemaId < 0
          || !Arrays.equals(value, 0, lastFrame.length, lastFrame, 0, lastFrame.length)) {
        lastSchemaId = WireFormat.schemaId(value);
        lastFrame = WireFormat.frame(lastSchemaId);
      }
      return Math.max(-1, lastSchemaId);
    }

    /** An older generation's record keeps its rank. A newer one means that the topic is new. */
    private int otherGeneration(ConsumerRecord<byte[], byte[]> record) {
      int generation = WireFormat.generation(record.headers(), -1);
      if (generation <= topic.generation()) {
        return generation;
      }
      Optional<TopicEntry> now = control.refresh().topics().find(topic.namespace());
      if (now.isPresent() && now.get().generation() != topic.generation()) {
        throw new RestartException("The topic " + topic.topic() + " has a new generation.");
      }
      return -1;
    }

    /** A record with capture's header is never a dead letter for want of its schema. */
    private Optional<Shape.Document> shape(int schemaId, boolean fromCapture) {
      return schemaId == NO_SCHEMA
          ? Optional.of(Shape.Document.EMPTY)
          : subjects.shape(topic, schemaId, fromCapture);
    }

    private TableWriter.RowWriter[] open(int schemaId, Shape.Document shape) {
      StatusReporter.CollectionMetrics metrics = reporter.of(topic.namespace());
      TableWriter.RowWriter[] open =
          route.targets().stream()
              .map(
                  target ->
                      tableWriter(target, shape)
                          .rowWriter(topic.namespace(), shape, metrics, copying))
              .toArray(TableWriter.RowWriter[]::new);
      // A topic moves from schema to schema, so plans for the old ones need not pile up.
      if (rowWriters.size() >= MAX_SCHEMAS) {
        rowWriters.clear();
      }
      rowWriters.put(schemaId, open);
      return open;
    }
  }
}
