package io.millrace.runtime.kafka;

import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.jspecify.annotations.Nullable;

/**
 * Gives a record's value as it is. Until a header has been read it keeps another copy of its whole
 * record alive, so this reads those of a large one.
 */
public final class ValueBytes extends ByteArrayDeserializer {
  private static final int LARGE_BYTES = 4096;

  @Override
  @SuppressWarnings("ReturnValueIgnored") // Reading is what lets go of the copy.
  public byte @Nullable [] deserialize(String topic, Headers headers, byte @Nullable [] value) {
    if (value != null && value.length >= LARGE_BYTES) {
      for (Header header : headers) {
        header.key();
        header.value();
      }
    }
    return value;
  }
}
