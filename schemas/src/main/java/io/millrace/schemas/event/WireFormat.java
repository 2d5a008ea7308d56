package io.millrace.schemas.event;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.apicurio.registry.resolver.strategy.ArtifactReference;
import io.apicurio.registry.serde.Default4ByteIdHandler;
import io.apicurio.registry.serde.IdHandler;
import io.millrace.schemas.binary.ByteSource;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.utils.Utils;

/** What surrounds the Avro in a record: the registry's framing, and the headers. */
public final class WireFormat {
  /** The largest record. MongoDB's largest event has two images of 16 MiB. */
  public static final int MAX_RECORD_BYTES = 64 << 20;

  /**
   * The largest record before compression. As Extended JSON a misfit can be six times its BSON, but
   * such text compresses well.
   */
  public static final int MAX_UNCOMPRESSED_BYTES = 128 << 20;

  private static final String GENERATION = "generation";
  private static final String MASKING = "masking";
  private static final IdHandler IDS = new Default4ByteIdHandler();
  private static final int FRAME_BYTES = 1 + IDS.idSize();

  private WireFormat() {}

  /** The bytes that start every key or value written with this schema. */
  public static byte[] frame(int schemaId) {
    ByteBuffer frame = ByteBuffer.allocate(FRAME_BYTES).put((byte) 0);
    IDS.writeId(ArtifactReference.builder().contentId((long) schemaId).build(), frame);
    return frame.array();
  }

  /** The schema id of a key or value, or -1 if it is not framed. */
  public static int schemaId(byte[] framed) {
    return framed.length < FRAME_BYTES || framed[0] != 0
        ? -1
        : IDS.readId(ByteBuffer.wrap(framed, 1, IDS.idSize())).getContentId().intValue();
  }

  public static ByteSource body(byte[] framed) {
    return new ByteSource(framed, FRAME_BYTES);
  }

  public static Header generationHeader(int generation) {
    return new RecordHeader(GENERATION, Integer.toString(generation).getBytes(US_ASCII));
  }

  /** They say what the control topic does of a topic, and outlast it. */
  public static List<Header> headers(int generation, String masking) {
    Header first = generationHeader(generation);
    return masking.isEmpty()
        ? List.of(first)
        : List.of(first, new RecordHeader(MASKING, masking.getBytes(US_ASCII)));
  }

  /** The fingerprint of the masking rules that a record was written under. */
  public static String masking(Headers headers) {
    Header header = headers.lastHeader(MASKING);
    return header == null || header.value() == null ? "" : new String(header.value(), US_ASCII);
  }

  /** The generation that a record was written in, or the given one if it names none. */
  public static int generation(Headers headers, int otherwise) {
    Header header = headers.lastHeader(GENERATION);
    try {
      return header == null || header.value() == null
          ? otherwise
          : Integer.parseInt(new String(header.value(), US_ASCII));
    } catch (NumberFormatException foreign) {
      return otherwise;
    }
  }

  /** Where a key goes, as Kafka's own partitioner would have it. */
  public static int partition(byte[] key, int partitions) {
    return Utils.toPositive(Utils.murmur2(key)) % partitions;
  }
}
