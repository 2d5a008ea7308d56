package io.millrace.compose;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A stack's ports, chosen once and kept in its folder, so that its addresses never change. */
record StackPorts(
    int mongodb,
    int kafka,
    int kafkaController,
    int registry,
    int registryManagement,
    int clickhouse) {
  private static final int COUNT = 6;

  static StackPorts of(Path dir) {
    Path file = dir.resolve("ports");
    if (!Files.exists(file)) {
      FileUtils.write(
          file,
          IntStream.range(0, COUNT)
              .mapToObj(i -> Loopback.freePort() + "\n")
              .collect(Collectors.joining()));
    }
    String text = FileUtils.read(file);
    if (!text.matches("([0-9]{4,5}\n){" + COUNT + "}")) {
      throw new StackException(
          "%s is not a stack's list of ports.\nUse another folder for the stack.".formatted(file));
    }
    int[] ports = text.lines().mapToInt(Integer::parseInt).toArray();
    return new StackPorts(ports[0], ports[1], ports[2], ports[3], ports[4], ports[5]);
  }
}
