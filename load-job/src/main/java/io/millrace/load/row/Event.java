package io.millrace.load.row;

import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.schemas.binary.ByteSource;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.event.Envelope;
import io.millrace.schemas.event.ImageDecoder;
import io.millrace.schemas.event.Op;
import io.millrace.schemas.event.WireFormat;
import io.millrace.schemas.types.ExtendedJson;
import io.millrace.schemas.types.Shape;
import java.io.UncheckedIOException;
import java.util.Arrays;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/**
 * A record of a collection's topic, read as far as its image.
 *
 * @param op absent from a tombstone
 * @param imageAt where the image starts in the value, or -1. For a delete it is {@code before}.
 */
public record Event(
    byte[] key, long version, long timeMillis, @Nullable Op op, byte[] value, int imageAt) {
  private static final byte[] NO_VALUE = {};

  /** Gives nothing for a record that capture cannot have written. */
  public static @Nullable Event of(ConsumerRecord<byte[], byte[]> record, int generation) {
    byte[] key = record.key();
    byte[] value = record.value();
    long version = TopicEntry.version(generation, record.offset());
    if (!isKey(key) || (value != null && (value.length == 0 || value[0] != 0))) {
      return null;
    }
    if (value == null) {
      return new Event(key, version, record.timestamp(), null, NO_VALUE, -1);
    }
    try {
      ByteSource in = WireFormat.body(value);
      Envelope envelope = Envelope.read(in);
      boolean after = ImageDecoder.isPresent(in);
      if (after == (envelope.op() == Op.DELETE)) {
        return null;
      }
      int imageAt = after || ImageDecoder.isPresent(in) ? in.position() : -1;
      return new Event(key, version, envelope.timeMillis(), envelope.op(), value, imageAt);
    } catch (IndexOutOfBoundsException | IllegalArgumentException foreign) {
      return null;
    }
  }

  /** A tombstone with the time of the delete that came just before it, or else this as it is. */
  public Event following(@Nullable Event previous) {
    return op == null
            && previous != null
            && previous.op == Op.DELETE
            && Arrays.equals(key, previous.key)
        ? new Event(key, version, previous.timeMillis, null, value, imageAt)
        : this;
  }

  public static boolean isKey(byte @Nullable [] key) {
    if (key == null || key.length == 0 || key[0] != 0) {
      return false;
    }
    try {
      ByteSource in = WireFormat.body(key);
      in.skip(in.avroLength());
      in.skip(in.avroLength());
      return in.remaining() == 0;
    } catch (IndexOutOfBoundsException foreign) {
      return false;
    }
  }

  public DocumentKey documentKey() {
    return DocumentKey.read(WireFormat.body(key));
  }

  /** Whether the image can be read with this shape. It reads all of it, so ask only in doubt. */
  public boolean isWellFormed(Shape.Document shape) {
    if (imageAt < 0) {
      return true;
    }
    try {
      ByteSource in = new ByteSource(value, imageAt);
      in.skip(in.avroLength());
      in.skip(in.avroLength());
      ImageDecoder.read(shape, in);
      ExtendedJson.readExtra(in.avroString());
      return true;
    } catch (IndexOutOfBoundsException | IllegalArgumentException | UncheckedIOException foreign) {
      return false;
    }
  }
}
