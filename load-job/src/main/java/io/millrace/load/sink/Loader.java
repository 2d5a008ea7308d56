package io.millrace.load.sink;

import io.millrace.load.Servers;
import io.millrace.load.column.Dates;
import io.millrace.load.row.Event;
import io.millrace.schemas.Restart;
import io.millrace.schemas.control.Entries;
import io.millrace.schemas.control.Figure;
import io.millrace.schemas.control.Reporter;
import io.millrace.schemas.control.SchemaCopy;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.event.Wire;
import io.millrace.schemas.pipeline.TableName;
import io.millrace.schemas.registry.Registry;
import io.millrace.schemas.registry.Subjects;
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
public final class Loader implements AutoCloseable {
  /**
   * Open batches get this part of the heap, and as much again may be on its way to the server. A
   * buffer grows by doubling, so each can take twice what it holds.
   */
  private static final int HEAP_SHARE = 16;

  private static final int NO_SCHEMA = -2;
  private static final int MAX_SCHEMAS = 8;

  private record Incarnation(TableName storage, String token) {}

  private final Servers servers;
  private final Reporter reporter;
  private final Inserter inserter;
  private final long maxOpenBytes;
  private final Map<Incarnation, TableWriter> writers = new LinkedHashMap<>();
  private final IdentityHashMap<Feed, Course> courses = new IdentityHashMap<>();
  private @Nullable Dates dates;
  private @Nullable Course lastCourse;

  /** Never less than what the open batches hold. */
  private long openBytes;

  /** {@code sharers} is how many loaders may share this JVM's heap. */
  public Loader(Servers servers, Reporter reporter, int sharers) {
    this.servers = servers;
    this.reporter = reporter;
    maxOpenBytes = Runtime.getRuntime().maxMemory() / HEAP_SHARE / sharers;
    inserter = new Inserter(servers, maxOpenBytes);
  }

  /** Adds a record to its tables' batches. Returns false for one that is not Millrace's. */
  @SuppressWarnings("ReferenceEquality") // Each partition has one feed for as long as it is read.
  public boolean write(ConsumerRecord<byte[], byte[]> record, Feed feed) {
    Course course = lastCourse;
    if (course == null || course.feed != feed) {
      course = courses.computeIfAbsent(feed, Course::new);
      lastCourse = course;
    }
    boolean ours = course.write(record);
    if (openBytes > maxOpenBytes) {
      sendLargest();
    }
    return ours;
  }

  /** Sends the batches that have reached their age. */
  public void sendOld() {
    inserter.throwIfFailed();
    long now = System.nanoTime();
    writers.values().forEach(writer -> writer.sendIfOld(now));
  }

  /** Returns once ClickHouse has every row that was written. */
  public void flush() {
    writers.values().forEach(TableWriter::send);
    openBytes = 0;
    inserter.awaitAll();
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

  private TableWriter writer(Feed.Outlet outlet, Shape.Document shape) {
    Dates range = dates == null ? servers.dates() : dates;
    dates = range;
    return writers.computeIfAbsent(
        new Incarnation(outlet.storage(), outlet.token()),
        unused -> new TableWriter(servers, inserter, outlet, range, shape));
  }

  @Override
  public void close() {
    inserter.close();
  }

  /** One feed's lanes: for each schema, one into each of its tables. */
  private final class Course {
    private final Feed feed;
    private final TopicEntry topic;
    private final Header usualHeader;
    private final Map<Integer, TableWriter.Lane[]> lanes = new HashMap<>();
    private byte[] lastFrame = {};
    private int lastSchemaId = NO_SCHEMA;

    Course(Feed feed) {
      this.feed = feed;
      topic = feed.topic();
      List.of(Figure.MISFITS, Figure.DEAD_LETTERS).forEach(reporter.of(topic.namespace())::number);
      usualHeader = Wire.generationHeader(topic.generation());
    }

    boolean write(ConsumerRecord<byte[], byte[]> record) {
      Header header = record.headers().lastHeader(usualHeader.key());
      int generation =
          header == null || Arrays.equals(header.value(), usualHeader.value())
              ? topic.generation()
              : otherGeneration(record);
      Event event = generation < 0 ? null : Event.of(record, generation);
      if (event == null) {
        return false;
      }
      int schemaId = event.op() == null ? NO_SCHEMA : schemaId(event.value());
      TableWriter.Lane[] open = lanes.get(schemaId);
      if (open == null) {
        Optional<Shape.Document> shape = shape(schemaId, header != null);
        if (shape.isEmpty()) {
          return false;
        }
        open = open(schemaId, shape.get());
      }
      for (int i = 0; i < open.length; i++) {
        Feed.Outlet outlet = feed.outlets().get(i);
        boolean earlier = record.offset() < outlet.fromOffset();
        if (!open[i].hasRowFor(event)) {
          continue;
        }
        long bytes = earlier ? 0 : open[i].write(event);
        if (bytes < 0) {
          return false;
        }
        outlet.lastRow().set(event, earlier);
        openBytes += bytes;
      }
      return true;
    }

    private int schemaId(byte[] value) {
      if (lastSchemaId < 0
          || !Arrays.equals(value, 0, lastFrame.length, lastFrame, 0, lastFrame.length)) {
        lastSchemaId = Wire.schemaId(value);
        lastFrame = Wire.frame(lastSchemaId);
      }
      return Math.max(-1, lastSchemaId);
    }

    /** An older generation's record keeps its rank. A newer one means that the topic is new. */
    private int otherGeneration(ConsumerRecord<byte[], byte[]> record) {
      int generation = Wire.generation(record.headers(), -1);
      if (generation <= topic.generation()) {
        return generation;
      }
      Optional<TopicEntry> now = servers.control().refresh().get(Entries.TOPICS, topic.namespace());
      if (now.isPresent() && now.get().generation() != topic.generation()) {
        throw new Restart("The topic " + topic.topic() + " has a new generation.");
      }
      return -1;
    }

    /** A record with capture's header is never a dead letter for want of its schema. */
    private Optional<Shape.Document> shape(int schemaId, boolean fromCapture) {
      if (schemaId == NO_SCHEMA) {
        return Optional.of(Shape.Document.EMPTY);
      }
      Subjects subjects = servers.subjects();
      return servers
          .patience()
          .call(
              Registry.SERVER,
              () -> {
                Optional<SchemaCopy> copy = subjects.find(topic.valueSubject(), schemaId);
                if (copy.isEmpty() && fromCapture) {
                  throw new IllegalStateException(
                      "neither it nor the control topic has the schema %d of %s. Restore the registry, or delete the topic so that capture fills it again"
                          .formatted(schemaId, topic.topic()));
                }
                return copy.map(subjects::shapeOf);
              });
    }

    private TableWriter.Lane[] open(int schemaId, Shape.Document shape) {
      Reporter.Figures figures = reporter.of(topic.namespace());
      TableWriter.Lane[] open =
          feed.outlets().stream()
              .map(outlet -> writer(outlet, shape).lane(topic.namespace(), shape, figures))
              .toArray(TableWriter.Lane[]::new);
      // A topic moves from schema to schema, so plans for the old ones need not pile up.
      if (lanes.size() >= MAX_SCHEMAS) {
        lanes.clear();
      }
      lanes.put(schemaId, open);
      return open;
    }
  }
}
