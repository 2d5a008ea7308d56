package io.millrace.system.harness;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.checker.Key;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.DecoderFactory;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.IsolationLevel;

/** A collection's topic, read as any subscriber would: plain Kafka, plain Avro and the registry. */
public final class Topic {
  private static final int HEADER_BYTES = 5;

  private final String name;
  private final Kafka kafka;
  private final Registry registry;
  private final Waiter waiter;
  private final Map<Integer, GenericDatumReader<GenericRecord>> readers = new HashMap<>();

  Topic(String name, Kafka kafka, Registry registry, Waiter waiter) {
    this.name = name;
    this.kafka = kafka;
    this.registry = registry;
    this.waiter = waiter;
  }

  public String name() {
    return name;
  }

  /** The committed events, in order within each partition. */
  public List<Event> events() {
    return kafka.read(name, IsolationLevel.READ_COMMITTED).stream().map(this::decode).toList();
  }

  /** The registry ids that the keys and values refer to. */
  public Set<Integer> schemaIds() {
    return kafka.read(name, IsolationLevel.READ_COMMITTED).stream()
        .flatMap(record -> Stream.of(record.key(), record.value()))
        .filter(Objects::nonNull)
        .map(framed -> ByteBuffer.wrap(framed).getInt(1))
        .collect(Collectors.toSet());
  }

  /** What a subscriber holds after folding the topic: the last event of each live key. */
  public Map<Key, Event> folded() {
    Map<Key, Event> last = new HashMap<>();
    events().forEach(event -> last.put(event.key(), event));
    last.values().removeIf(event -> !event.isLive());
    return last;
  }

  /** Waits until the events of one id, each described by {@code describe}, are exactly these. */
  public void awaitHistory(String id, Function<Event, String> describe, String... expected) {
    waiter.await(
        "the events of " + id + " in " + name,
        () ->
            assertThat(events().stream().filter(event -> event.id().equals(id)).map(describe))
                .containsExactly(expected));
  }

  /** Waits until a subscriber would hold exactly the collection's ids. */
  public void awaitKeysOf(Source source) {
    waiter.await(
        name + " to hold the ids of " + source.namespace(),
        () -> {
          Set<Key> extra = new HashSet<>(folded().keySet());
          Set<Key> missing = new HashSet<>();
          for (Key key : source.keys()) {
            if (!extra.remove(key)) {
              missing.add(key);
            }
          }
          assertThat(missing).as("missing").isEmpty();
          assertThat(extra).as("extra").isEmpty();
        });
  }

  /** Has the broker compact the topic until each key is left with one record. */
  public void compact() {
    compactUntil(
        Map.of(), () -> assertThat(events()).extracting(Event::key).doesNotHaveDuplicates());
  }

  /**
   * Compacts until the deletes are gone too, and leaves the topic its short tombstone retention. It
   * cannot follow {@link #compact}, which stamps each tombstone with a week to live.
   */
  public void compactAwayTombstones() {
    compactUntil(
        Map.of("delete.retention.ms", "500"),
        () ->
            assertThat(events())
                .allMatch(Event::isLive)
                .extracting(Event::key)
                .doesNotHaveDuplicates());
  }

  private void compactUntil(Map<String, String> more, Runnable compacted) {
    int before = events().size();
    String segmentMs = kafka.setting(name, "segment.ms");
    Map<String, String> eager = new HashMap<>(more);
    eager.putAll(
        Map.of("min.compaction.lag.ms", "0", "min.cleanable.dirty.ratio", "0", "segment.ms", "1"));
    kafka.configure(name, eager);
    waiter.await(
        "compaction of " + name,
        () -> {
          // The cleaner leaves the active segment alone, and only an append closes that.
          kafka.appendAborted(name);
          compacted.run();
        });
    kafka.configure(name, Map.of("segment.ms", segmentMs));
    assertThat(events().size()).as("records left by compaction").isLessThan(before);
  }

  private Event decode(ConsumerRecord<byte[], byte[]> record) {
    GenericRecord key = decode(record.key());
    return new Event(
        record.partition(),
        key.get("id").toString(),
        key.get("id_type").toString(),
        record.value() == null ? null : decode(record.value()));
  }

  private GenericRecord decode(byte[] framed) {
    assertThat(framed[0]).as("the first byte of a record").isZero();
    GenericDatumReader<GenericRecord> reader =
        readers.computeIfAbsent(
            ByteBuffer.wrap(framed).getInt(1), id -> new GenericDatumReader<>(registry.schema(id)));
    try {
      return reader.read(
          null,
          DecoderFactory.get()
              .binaryDecoder(framed, HEADER_BYTES, framed.length - HEADER_BYTES, null));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
