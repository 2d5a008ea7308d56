package io.millrace.capture.resync;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.millrace.schemas.binary.ByteSink;
import io.millrace.schemas.binary.ByteSource;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Finds each key's last record in time that is linear in the topic, with a bit of memory for each
 * record. Keys are spread over buckets in a temporary file, and settled one bucket at a time.
 */
final class LastOffsets implements AutoCloseable {
  private static final long RECORDS_PER_BUCKET = 100_000;
  private static final int MAX_BUCKETS = 4096;
  private static final int MAX_BUFFERED_BYTES = 16 << 20;
  private static final int OFFSET_BITS = 48;
  private static final int PAGE_BITS = 12;

  private record Block(long position, int length) {}

  private record Bucket(ByteSink buffer, List<Block> blocks) {}

  private final List<Bucket> buckets = new ArrayList<>();
  private final Map<Long, BitSet> live = new HashMap<>();
  private final FileChannel file;

  LastOffsets(long expectedRecords) {
    for (long i = Math.min(MAX_BUCKETS, expectedRecords / RECORDS_PER_BUCKET + 1); i > 0; i--) {
      buckets.add(new Bucket(new ByteSink(), new ArrayList<>()));
    }
    try {
      file = FileChannel.open(Files.createTempFile("resync", null), READ, WRITE, DELETE_ON_CLOSE);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Takes a key's records in the order of their offsets. */
  void add(byte[] key, int partition, long offset, boolean isLive) {
    Bucket bucket = buckets.get(Math.floorMod(Arrays.hashCode(key), buckets.size()));
    ByteSink buffer = bucket.buffer();
    buffer.avroBytes(key, 0, key.length);
    buffer.int64(isLive ? place(partition, offset) : -1);
    if (buffer.size() > MAX_BUFFERED_BYTES / buckets.size()) {
      try {
        bucket.blocks().add(new Block(file.position(), buffer.size()));
        buffer.writeTo(Channels.newOutputStream(file));
        buffer.truncate(0);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  /** Settles one bucket, once every record is added. Returns whether any are left. */
  boolean settleSome() {
    Bucket bucket = buckets.remove(buckets.size() - 1);
    Map<ByteBuffer, Long> places = new HashMap<>();
    bucket.blocks().forEach(block -> fold(read(block), places));
    fold(bucket.buffer().toArray(), places);
    places
        .values()
        .forEach(
            place ->
                live.computeIfAbsent(place >> PAGE_BITS, page -> new BitSet()).set(bit(place)));
    return !buckets.isEmpty();
  }

  /** Whether no key is live, once every bucket is settled. */
  boolean isEmpty() {
    return live.isEmpty();
  }

  boolean isLastAndLive(int partition, long offset) {
    long place = place(partition, offset);
    BitSet page = live.get(place >> PAGE_BITS);
    return page != null && page.get(bit(place));
  }

  private static void fold(byte[] entries, Map<ByteBuffer, Long> places) {
    for (ByteSource in = new ByteSource(entries, 0); in.remaining() > 0; ) {
      ByteBuffer key = ByteBuffer.wrap(in.take(in.avroLength()));
      long place = in.int64();
      places.compute(key, (same, earlier) -> place < 0 ? null : place);
    }
  }

  private byte[] read(Block block) {
    try {
      return Channels.newInputStream(file.position(block.position())).readNBytes(block.length());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static long place(int partition, long offset) {
    return (long) partition << OFFSET_BITS | offset;
  }

  private static int bit(long place) {
    return (int) (place & ((1 << PAGE_BITS) - 1));
  }

  @Override
  public void close() {
    try {
      file.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
