package io.millrace.schemas.event;

import io.millrace.schemas.binary.ByteSink;
import io.millrace.schemas.binary.ByteSource;
import io.millrace.schemas.names.Namespace;

/** The start of an event's value. The {@code after} and {@code before} images follow it. */
public record Envelope(Op op, long timeMillis, long clusterTime) {
  /** The union branch of an absent value, and of a present one. */
  public static final int ABSENT = 0;

  public static final int PRESENT = 2;

  /** The part of {@code source} that is the same for a whole collection. */
  public static byte[] source(Namespace namespace) {
    ByteSink out = new ByteSink();
    out.avroString(namespace.database());
    out.avroString(namespace.collection());
    return out.toArray();
  }

  public void writeTo(ByteSink out, byte[] source) {
    out.avroLong(1);
    out.put(op.letter());
    out.avroLong(timeMillis);
    out.put(source);
    out.avroLong(clusterTime);
  }

  /** Leaves the source at the {@code after} image. */
  public static Envelope read(ByteSource in) {
    Op op = Op.of(in.array()[in.skip(in.avroLength())]);
    long timeMillis = in.avroLong();
    in.skip(in.avroLength());
    in.skip(in.avroLength());
    return new Envelope(op, timeMillis, in.avroLong());
  }
}
