package io.millrace.system.servers;

import io.millrace.compose.KafkaSpec;
import io.millrace.compose.Loopback;
import io.millrace.compose.Server;
import io.millrace.compose.ServerProcess;
import java.nio.file.Path;
import java.util.Map;

/** A broker of a test's own, with the settings that the test gives. */
public final class StandaloneKafka implements AutoCloseable {
  private final ProcessGroup group;
  private final Node node;

  private StandaloneKafka(ProcessGroup group, Node node) {
    this.group = group;
    this.node = node;
  }

  public static StandaloneKafka start(Path dir, Map<String, String> settings) {
    return ProcessGroup.start(
        dir,
        group -> {
          int port = Loopback.freePort();
          ServerProcess broker =
              group.add(Server.KAFKA.key(), new KafkaSpec(port, Loopback.freePort(), settings));
          broker.start();
          return new StandaloneKafka(group, new Node(broker));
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
    group.close();
  }
}
