package io.millrace.ops.embedded;

import io.millrace.schemas.MillraceException;
import java.io.IOException;
import java.net.ServerSocket;
import java.util.stream.IntStream;

/** Chooses the port for metrics here, because Flink would only log that it is taken and go on. */
final class MetricsPort {
  private MetricsPort() {}

  /** The first free port of {@code 9249} or {@code 9249-9250}. */
  static int firstFree(String range) {
    String[] ends = range.split("-", -1);
    return IntStream.rangeClosed(Integer.parseInt(ends[0]), Integer.parseInt(ends[ends.length - 1]))
        .filter(MetricsPort::isFree)
        .findFirst()
        .orElseThrow(
            () ->
                new MillraceException(
                    "Cannot serve metrics: pipeline.metrics.port %s is in use or not allowed.\nChoose another. For capture and load on one machine, give a range such as 9249-9250."
                        .formatted(range)));
  }

  private static boolean isFree(int port) {
    try (ServerSocket socket = new ServerSocket(port)) {
      return socket.isBound();
    } catch (IOException e) {
      return false;
    }
  }
}
