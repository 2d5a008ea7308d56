package io.millrace.capture.resync;

import io.millrace.runtime.control.SchemaCopy;
import io.millrace.runtime.kafka.Brokers;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.kafka.TopicScan;
import io.millrace.runtime.registry.Subjects;
import io.millrace.schemas.binary.BsonCursor;
import io.millrace.schemas.binary.ByteSource;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.event.Envelope;
import io.millrace.schemas.event.ImageDecoder;
import io.millrace.schemas.event.WireFormat;
import io.millrace.schemas.types.ExtendedJson;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.bson.BsonDocument;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/**
 * The last record of each key of a topic, where that is not a tombstone, a window at a time. It
 * leaves out those that the resync has just written, whose deletes the stream will bring. It reads
 * the topic once to find the others, and again if there are any.
 */
final class LiveRecords implements AutoCloseable {
  private static final long MAX_WINDOW_BYTES = 4 << 20;

  private final Brokers brokers;
  private final TopicEntry topic;
  private final Subjects subjects;
  private final LastOffsets last;
  private final Set<Envelope> justRead;
  private final Map<Integer, Optional<SchemaCopy>> schemas = new HashMap<>();
  private TopicScan scan;
  private boolean secondPass;
  private Iterator<ConsumerRecord<byte[], byte[]>> polled = Collections.emptyIterator();

  LiveRecords(Brokers brokers, Subjects subjects, TopicEntry topic, Set<Envelope> justRead) {
    this.justRead = justRead;
    this.brokers = brokers;
    this.subjects = subjects;
    this.topic = topic;
    scan = brokers.scan(topic, Map.of());
    last = new LastOffsets(scan.offsetsLeft());
  }

  boolean isAtEnd() {
    return secondPass && (last.isEmpty() || (!polled.hasNext() && scan.isAtEnd()));
  }

  /** Does a little work, and returns the values that it came to, which may be none. */
  Map<DocumentKey, byte[]> next(int limit) {
    Map<DocumentKey, byte[]> window = new LinkedHashMap<>();
    if (!secondPass) {
      find();
      return window;
    }
    if (!polled.hasNext() && !isAtEnd()) {
      polled = scan.poll().iterator();
    }
    for (long bytes = 0; polled.hasNext() && window.size() < limit && bytes < MAX_WINDOW_BYTES; ) {
      ConsumerRecord<byte[], byte[]> record = polled.next();
      if (last.isLastAndLive(record.partition(), record.offset())) {
        keyOf(record).ifPresent(key -> window.put(key, record.value()));
        bytes += record.value().length;
      }
    }
    return window;
  }

  /** The document that a value shows, without its {@code _id}. */
  @Nullable RawBsonDocument document(byte[] value) {
    SchemaCopy schema = schemaOf(value).orElseThrow();
    try {
      ByteSource in = WireFormat.body(value);
      Envelope.read(in);
      if (!ImageDecoder.isPresent(in)) {
        return null;
      }
      DocumentKey.read(in);
      var typed = ImageDecoder.read(subjects.shapeOf(schema), in);
      BsonDocument whole =
          ExtendedJson.overlay(typed, ExtendedJson.readExtra(in.avroString())).asDocument();
      return BsonCursor.encode(whole);
    } catch (RuntimeException unreadable) {
      // The delete matters more than its image.
      return null;
    }
  }

  private void find() {
    if (!scan.isAtEnd()) {
      for (ConsumerRecord<byte[], byte[]> record : scan.poll()) {
        if (record.key() != null
            && (record.value() == null || schemaOf(record.value()).isPresent())) {
          last.add(
              record.key(),
              record.partition(),
              record.offset(),
              record.value() != null && !isJustRead(record.value()));
        }
      }
    } else if (!last.settleSome()) {
      scan.close();
      scan = brokers.scan(topic, Map.of());
      secondPass = true;
    }
  }

  private boolean isJustRead(byte[] value) {
    try {
      return justRead.contains(Envelope.read(WireFormat.body(value)));
    } catch (IndexOutOfBoundsException | IllegalArgumentException foreign) {
      return false;
    }
  }

  /** Gives nothing for a record that is not ours, which load sends to the dead letters. */
  private static Optional<DocumentKey> keyOf(ConsumerRecord<byte[], byte[]> record) {
    try {
      DocumentKey key = DocumentKey.read(WireFormat.body(record.key()));
      return Optional.of(key).filter(DocumentKey::isPossible);
    } catch (RuntimeException foreign) {
      return Optional.empty();
    }
  }

  private Optional<SchemaCopy> schemaOf(byte[] value) {
    return schemas.computeIfAbsent(
        WireFormat.schemaId(value), id -> subjects.find(topic.valueSubject(), id));
  }

  @Override
  public void close() {
    scan.close();
    last.close();
  }
}
