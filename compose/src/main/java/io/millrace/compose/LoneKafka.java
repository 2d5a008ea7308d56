package io.millrace.compose;

import java.nio.file.Path;
import java.util.Map;

/** A broker of a test's own, with the settings that the test gives. */
public final class LoneKafka implements AutoCloseable {
  private final Fleet fleet;
  private final int port;

  private LoneKafka(Fleet fleet, int port) {
    this.fleet = fleet;
    this.port = port;
  }

  public static LoneKafka start(Path dir, Map<String, String> settings) {
    return Fleet.start(
        dir,
        fleet -> {
          int port = Loopback.freePort();
          fleet
              .add(Server.KAFKA.key(), new KafkaRecipe(port, Loopback.freePort(), settings))
              .start();
          return new LoneKafka(fleet, port);
        });
  }

  public String bootstrapServers() {
    return Loopback.address(port);
  }

  @Override
  public void close() {
    fleet.close();
  }
}
