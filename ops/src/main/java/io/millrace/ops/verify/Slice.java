package io.millrace.ops.verify;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.schemas.event.DocumentKey;
import java.util.List;
import java.util.stream.IntStream;
import java.util.zip.CRC32;

/**
 * A share of the ids whose {@link KeySet} fits in memory, by a checksum that ClickHouse has too.
 */
record Slice(int index, int count) {
  /** A key's slots, twice over while its set grows, in at most half of the heap. */
  private static final long HEAP_BYTES_PER_KEY = 64;

  static List<Slice> covering(long rows) {
    long keys = Math.min(1 << 29, Runtime.getRuntime().maxMemory() / HEAP_BYTES_PER_KEY);
    int count = (int) (rows / keys) + 1;
    return IntStream.range(0, count).mapToObj(index -> new Slice(index, count)).toList();
  }

  boolean has(DocumentKey key) {
    if (count == 1) {
      return true;
    }
    CRC32 checksum = new CRC32();
    checksum.update(key.id().getBytes(UTF_8));
    return checksum.getValue() % count == index;
  }
}
