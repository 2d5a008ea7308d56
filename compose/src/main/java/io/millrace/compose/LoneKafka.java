package io.millrace.compose;

import java.nio.file.Path;
import java.util.Map;

/** A broker of a test's own, with the settings that the test gives. */
public final class LoneKafka implements AutoCloseable {
  private final Fleet fleet;
  private final Node node;

  private LoneKafka(Fleet fleet, Node node) {
    this.fleet = fleet;
    this.node = node;
  }

  public static LoneKafka start(Path dir, Map<String, String> settings) {
    return Fleet.start(
        dir,
        fleet -> {
          int port = Loopback.freePort();
          Daemon broker =
              fleet.add(Server.KAFKA.key(), new KafkaRecipe(port, Loopback.freePort(), settings));
          broker.start();
          return new LoneKafka(fleet, new Node(broker, port));
        });
  }

  public String bootstrapServers() {
    return node.address();
  }

  public Node node() {
    return node;
  }

  @Override
  public void close() {
    fleet.close();
  }
}
