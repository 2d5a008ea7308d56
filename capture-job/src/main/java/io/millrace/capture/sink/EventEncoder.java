package io.millrace.capture.sink;

import io.millrace.capture.change.Change;
import io.millrace.capture.topics.SchemaRegistrar;
import io.millrace.runtime.config.KafkaSettings;
import io.millrace.runtime.kafka.KafkaClients;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.metrics.Metric;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.runtime.registry.SchemaRefusedException;
import io.millrace.schemas.binary.ByteSink;
import io.millrace.schemas.event.Envelope;
import io.millrace.schemas.event.ImageEncoder;
import io.millrace.schemas.event.Op;
import io.millrace.schemas.event.WireFormat;
import io.millrace.schemas.types.ShapeInference;
import java.time.Clock;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/** Turns one collection's changes into records, under a schema that it grows to fit them. */
final class EventEncoder {
  /** What a record's key, header and batch may take beside its value. */
  private static final int OVERHEAD_BYTES = 1024;

  /** What compression may add to bytes that it cannot shrink. */
  private static final int COMPRESSION_MARGIN_BYTES = 1 << 20;

  /** A schema, ready to write with. */
  private record Plan(
      SchemaRegistrar.Version version, byte[] keyFrame, byte[] frame, ImageEncoder images) {}

  private final SchemaRegistrar schemas;
  private final KafkaSettings kafka;
  private final TopicEntry topic;
  private final Clock clock;
  private final StatusReporter.CollectionMetrics metrics;
  private final Map<Op, AtomicLong> counts = new EnumMap<>(Op.class);
  private final byte[] source;
  private final List<Header> headers;
  private final ByteSink out;
  private final List<String> misfits = new ArrayList<>();
  private @Nullable Plan plan;
  private boolean outgrown;

  /** What the next schema has to hold, until it is registered. */
  private @Nullable ShapeInference wanted;

  EventEncoder(
      KafkaSettings kafka,
      SchemaRegistrar schemas,
      TopicEntry topic,
      StatusReporter.CollectionMetrics metrics,
      Clock clock,
      ByteSink scratch) {
    this.kafka = kafka;
    this.schemas = schemas;
    this.topic = topic;
    this.metrics = metrics;
    this.clock = clock;
    out = scratch;
    source = Envelope.source(topic.namespace());
    headers = WireFormat.headers(topic.generation(), topic.masking());
    for (Op op : Op.values()) {
      counts.put(op, metrics.number(metricOf(op)));
    }
    metrics.number(Metric.MISFITS);
    plan =
        schemas.known(topic).filter(unused -> schemas.hasKey(topic)).map(this::plan).orElse(null);
  }

  /** Adds the changes' records, and runs {@code beforeNewSchema} if it has to register one. */
  void encode(
      List<Change> changes,
      List<ProducerRecord<byte[], byte[]>> records,
      Runnable beforeNewSchema) {
    int start = records.size();
    if (plan != null) {
      encodeAll(plan, changes, records);
    }
    // Even what fits may have been widened to do so, where a later schema would keep it as it is.
    boolean stale = plan == null || schemas.hasLater(topic, plan.version());
    if (stale || outgrown) {
      ShapeInference inference = sample(changes);
      if (plan == null
          || stale
          || !inference.grow(plan.version().shape()).equals(plan.version().shape())) {
        beforeNewSchema.run();
        records.subList(start, records.size()).clear();
        wanted = inference;
        encodeAll(grow(), changes, records);
      }
    }
    misfits.forEach(metrics::misfit);
    for (Change change : changes) {
      Objects.requireNonNull(counts.get(change.op())).incrementAndGet();
    }
  }

  /** Asks the registry again for the schema that it has refused, and returns whether it took it. */
  boolean growAgain() {
    try {
      grow();
      return true;
    } catch (SchemaRefusedException stillRefused) {
      return false;
    }
  }

  private Plan grow() {
    Plan grown = plan(schemas.grow(topic, Objects.requireNonNull(wanted)));
    plan = grown;
    wanted = null;
    return grown;
  }

  private void encodeAll(
      Plan with, List<Change> changes, List<ProducerRecord<byte[], byte[]>> records) {
    outgrown = false;
    misfits.clear();
    Long now = clock.millis();
    for (Change change : changes) {
      out.truncate(0);
      out.put(with.keyFrame());
      change.key().writeTo(out);
      byte[] key = out.toArray();
      Integer partition = WireFormat.partition(key, topic.partitions());
      if (writeValue(with, change, OVERHEAD_BYTES + key.length)) {
        records.add(
            new ProducerRecord<>(topic.topic(), partition, now, key, out.toArray(), headers));
      }
      if (change.op() == Op.DELETE) {
        records.add(new ProducerRecord<>(topic.topic(), partition, now, key, null, headers));
      }
    }
  }

  /** Packs as few of the images as it must, and returns whether the value fits in a record. */
  private boolean writeValue(Plan with, Change change, int otherBytes) {
    out.truncate(0);
    out.put(with.frame());
    new Envelope(change.op(), change.timeMillis(), change.clusterTime()).writeTo(out, source);
    int afterStart = out.size();
    writeImage(with, change, change.after());
    if (change.after() != null && !with.images().misfitPaths().isEmpty()) {
      misfits.addAll(with.images().misfitPaths());
    }
    int beforeStart = out.size();
    writeImage(with, change, change.before());
    if (fits(otherBytes)) {
      return true;
    }
    out.truncate(beforeStart);
    writePacked(with, change, change.before());
    if (fits(otherBytes)) {
      return true;
    }
    out.truncate(afterStart);
    writePacked(with, change, change.after());
    writePacked(with, change, change.before());
    if (fits(otherBytes)) {
      return true;
    }
    metrics.error(
        "size",
        "an _id of several MiB makes its event too large for Kafka, so it was left out. Give the"
            + " document a shorter one. `millrace verify` names it.");
    return false;
  }

  /** A broker limits a record as it is sent, which is compressed. */
  private boolean fits(int otherBytes) {
    int room = WireFormat.MAX_RECORD_BYTES - COMPRESSION_MARGIN_BYTES - otherBytes;
    return out.size() <= room
        || (out.size() <= WireFormat.MAX_UNCOMPRESSED_BYTES - otherBytes
            && KafkaClients.compressedSize(kafka, out) <= room);
  }

  private void writeImage(Plan with, Change change, @Nullable RawBsonDocument image) {
    if (image == null) {
      out.put(Envelope.ABSENT);
    } else {
      with.images().write(change.key(), image, out);
      outgrown |= with.images().outgrown();
    }
  }

  private void writePacked(Plan with, Change change, @Nullable RawBsonDocument image) {
    if (image == null) {
      out.put(Envelope.ABSENT);
    } else {
      with.images().writePacked(change.key(), image, out);
    }
  }

  private static ShapeInference sample(List<Change> changes) {
    ShapeInference inference = new ShapeInference();
    for (Change change : changes) {
      if (change.before() != null) {
        inference.add(change.before());
      }
      if (change.after() != null) {
        inference.add(change.after());
      }
    }
    return inference;
  }

  private Plan plan(SchemaRegistrar.Version version) {
    return new Plan(
        version,
        WireFormat.frame(schemas.keyId(topic)),
        WireFormat.frame(version.id()),
        new ImageEncoder(version.shape()));
  }

  private static Metric metricOf(Op op) {
    return switch (op) {
      case READ -> Metric.READS;
      case CREATE -> Metric.CREATES;
      case UPDATE -> Metric.UPDATES;
      case DELETE -> Metric.DELETES;
    };
  }
}
