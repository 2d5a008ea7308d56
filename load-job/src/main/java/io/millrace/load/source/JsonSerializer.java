package io.millrace.load.source;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.schemas.Json;
import java.io.IOException;
import java.util.function.Function;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/** Stores state of type {@code T} as the JSON of a record {@code S}. */
record JsonSerializer<T, S>(Class<S> stored, Function<T, S> toStored, Function<S, T> fromStored)
    implements SimpleVersionedSerializer<T> {
  private static final int VERSION = 1;

  @Override
  public int getVersion() {
    return VERSION;
  }

  @Override
  public byte[] serialize(T state) {
    return Json.write(toStored.apply(state)).getBytes(UTF_8);
  }

  @Override
  public T deserialize(int version, byte[] bytes) throws IOException {
    if (version != VERSION) {
      throw new IOException(
          "This state has version %d, and was saved by a later release of Millrace. Run that release, or start load with no state."
              .formatted(version));
    }
    return fromStored.apply(Json.read(new String(bytes, UTF_8), stored));
  }
}
