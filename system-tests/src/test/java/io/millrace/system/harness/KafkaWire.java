package io.millrace.system.harness;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.nio.ByteBuffer;
import org.apache.kafka.common.protocol.ApiKeys;

/** The little that a {@link Proxy} must know of Kafka's protocol. */
final class KafkaWire {
  private static final String HOST = "127.0.0.1";

  private KafkaWire() {}

  /** Replaces the port that the broker advertises, or its clients would go around the proxy. */
  static void readdress(byte[] reply, int length, int brokerPort, int proxyPort) {
    String text = new String(reply, 0, length, ISO_8859_1);
    String advertised =
        HOST
            + new String(ByteBuffer.allocate(Integer.BYTES).putInt(brokerPort).array(), ISO_8859_1);
    for (int at = text.indexOf(advertised); at >= 0; at = text.indexOf(advertised, at + 1)) {
      ByteBuffer.wrap(reply).putInt(at + HOST.length(), proxyPort);
    }
  }

  /** Whether these bytes are one whole request to end a transaction. */
  static boolean endsTransaction(byte[] request, int length) {
    ByteBuffer frame = ByteBuffer.wrap(request, 0, length);
    return length > Integer.BYTES + Short.BYTES
        && frame.getInt() == length - Integer.BYTES
        && frame.getShort() == ApiKeys.END_TXN.id;
  }

  /** In a list of API versions, caps Metadata at 9, and hides DescribeTopicPartitions. */
  static void hideTopicIds(byte[] reply, int length) {
    String text = new String(reply, 0, length, ISO_8859_1);
    int metadata = text.indexOf("\0\3\0\0\0\15\0\0\10");
    int describe = text.indexOf("\0\113\0\0\0\0\0");
    if (metadata >= 0 && describe >= 0) {
      reply[metadata + 5] = 9;
      reply[describe] = 1;
    }
  }
}
