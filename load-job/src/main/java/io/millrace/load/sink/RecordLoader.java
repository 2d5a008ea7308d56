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
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.event.Op;
import io.millrace.schemas.event.WireFormat;
import io.millrace.schemas.types.Shape;
import java.time.Clock;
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

  /** What it loads for. */
  public enum Use {
    /** A table that refuses is held, and the others go on. */
    JOB(RowPlan.Copying.ALL),
    REPLAY(RowPlan.Copying.WITHOUT_MISFITS);

    private final RowPlan.Copying copying;

    Use(RowPlan.Copying copying) {
      this.copying = copying;
    }
  }

  private record Incarnation(TableName storage, String token) {}

  private final Pipeline pipeline;
  private final ClickHouse clickHouse;
  private final ControlTopic control;
  private final Subjects subjects;
  private final StatusReporter reporter;
  private final Inserter inserter;
  private final EarlyFlush early = new EarlyFlush();
  private final Use use;
  private final Clock clock;
  private final long maxOpenBytes;
  private final Map<Incarnation, InsertQueue> queues = new LinkedHashMap<>();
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
      Clock clock,
      int sharers,
      Use use) {
    this.use = use;
    this.clock = clock;
    this.pipeline = pipeline;
    this.clickHouse = clickHouse;
    this.control = control;
    this.subjects = subjects;
    this.reporter = reporter;
    maxOpenBytes = Runtime.getRuntime().maxMemory() / HEAP_SHARE / sharers;
    inserter = new Inserter(clickHouse, maxOpenBytes, use == Use.JOB);
  }

  /**
   * Adds a record to the batches of those of its tables that are in a state. Returns false for one
   * that is not Millrace's.
   */
  @SuppressWarnings("ReferenceEquality") // Each partition has one route for as long as it is read.
  public boolean write(
      ConsumerRecord<byte[], byte[]> record, PartitionRoute route, TableTarget.State takers) {
    PartitionWriter writer = lastWriter;
    if (writer == null || writer.route != route) {
      writer = partitionWriters.computeIfAbsent(route, PartitionWriter::new);
      lastWriter = writer;
    }
    boolean ours = writer.write(record, takers);
    if (openBytes > maxOpenBytes) {
      sendLargest();
    }
    return ours;
  }

  /** Sends the batches that have reached their age, and perhaps one more. */
  public void sendDue(long nowMillis) {
    inserter.throwIfFailed();
    long now = System.nanoTime();
    for (InsertQueue queue : queues.values()) {
      queue.settle(nowMillis);
      queue.retryIfDue(nowMillis);
      queue.sendIfOld(now);
    }
    if (pipeline.sink().batch().eager()) {
      early
          .choose(queues.values().stream().flatMap(queue -> queue.candidate(nowMillis)), nowMillis)
          .ifPresent(InsertQueue::send);
    }
  }

  /**
   * Returns once ClickHouse has every row that was written, but those of the tables that are held.
   */
  public void flush() {
    queues.values().forEach(InsertQueue::send);
    openBytes = 0;
    inserter.awaitAll();
    long now = clock.millis();
    queues.values().forEach(queue -> queue.settle(now));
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
    openBytes = queues.values().stream().mapToLong(InsertQueue::openBytes).sum();
    while (openBytes > maxOpenBytes * 3 / 4) {
      InsertQueue largest =
          Collections.max(queues.values(), Comparator.comparingLong(InsertQueue::openBytes));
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
                queueOf(target),
                target,
                range,
                shape));
  }

  private InsertQueue queueOf(TableTarget target) {
    return queues.computeIfAbsent(
        new Incarnation(target.storage(), target.token()),
        unused ->
            new InsertQueue(
                inserter, pipeline.sink().batch(), reporter, target.destination().name()));
  }

  @Override
  public void close() {
    inserter.close();
  }

  /** A schema's shape, and the row writer of each table that has had one of its records. */
  private record OfSchema(
      Shape.Document shape, Map<TableTarget, TableWriter.RowWriter> rowWriters) {}

  /** Writes one partition's records. For each schema it has a row writer for each table. */
  private final class PartitionWriter {
    private final PartitionRoute route;
    private final TopicEntry topic;
    private final Header usualHeader;
    private final List<InsertQueue> tables;
    private final Map<Integer, OfSchema> schemas = new HashMap<>();
    private @Nullable Event lastDelete;
    private byte[] lastFrame = {};
    private int lastSchemaId = NO_SCHEMA;

    PartitionWriter(PartitionRoute route) {
      this.route = route;
      topic = route.topic();
      tables = route.targets().stream().map(RecordLoader.this::queueOf).toList();
      tables.forEach(queue -> queue.fedBy(topic.namespace()));
      List.of(Metric.MISFITS, Metric.DEAD_LETTERS).forEach(reporter.of(topic.namespace())::number);
      usualHeader = WireFormat.generationHeader(topic.generation());
    }

    boolean write(ConsumerRecord<byte[], byte[]> record, TableTarget.State takers) {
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
      OfSchema schema = schemas.get(schemaId);
      if (schema == null) {
        // A table that is held has no use for the schema, and each look for a lost one is slow.
        if (header != null && route.targets().stream().noneMatch(it -> it.state() == takers)) {
          return true;
        }
        Optional<Shape.Document> shape;
        try {
          shape = shape(schemaId, header != null);
        } catch (MillraceException e) {
          for (int i = 0; i < tables.size(); i++) {
            if (route.targets().get(i).state() == takers) {
              hold(route.targets().get(i), tables.get(i), record.offset(), e);
            }
          }
          return true;
        }
        if (shape.isEmpty()) {
          return false;
        }
        // A topic moves from schema to schema, so plans for the old ones need not pile up.
        if (schemas.size() >= MAX_SCHEMAS) {
          schemas.clear();
        }
        schema = new OfSchema(shape.get(), new IdentityHashMap<>(2));
        schemas.put(schemaId, schema);
      }
      for (int i = 0; i < tables.size(); i++) {
        TableTarget target = route.targets().get(i);
        if (target.state() == takers
            && !write(event, record.offset(), schema, target, tables.get(i))) {
          return false;
        }
      }
      return true;
    }

    private boolean write(
        Event event, long offset, OfSchema schema, TableTarget target, InsertQueue table) {
      // Each partition's last record is read again at a restart, and need not cost a look at its
      // table.
      if (offset < target.fromOffset() && !target.wantsAReceipt()) {
        return true;
      }
      if (table.isHeld()) {
        table.leave(target, Math.max(offset, target.fromOffset()));
        return true;
      }
      try {
        return append(event, offset, rowWriter(schema, target), target);
      } catch (MillraceException e) {
        hold(target, table, offset, e);
        return true;
      }
    }

    private void hold(TableTarget target, InsertQueue table, long offset, MillraceException why) {
      if (use != Use.JOB) {
        throw why;
      }
      table.hold(
          target.storage() + " cannot be made ready for a document. " + why.getMessage(),
          clock.millis());
      table.leave(target, Math.max(offset, target.fromOffset()));
    }

    private boolean append(
        Event event, long offset, TableWriter.RowWriter rows, TableTarget target) {
      if (!rows.hasRowFor(event)) {
        return true;
      }
      if (offset < target.fromOffset()) {
        target.alreadyHas(event);
        return true;
      }
      long bytes = rows.write(event, offset);
      openBytes += Math.max(0, bytes);
      return bytes >= 0;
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

    private TableWriter.RowWriter rowWriter(OfSchema schema, TableTarget target) {
      TableWriter.RowWriter known = schema.rowWriters.get(target);
      if (known == null) {
        known =
            tableWriter(target, schema.shape)
                .rowWriter(
                    target,
                    topic.namespace(),
                    schema.shape,
                    reporter.of(topic.namespace()),
                    use.copying);
        schema.rowWriters.put(target, known);
      }
      return known;
    }
  }
}
