package io.millrace.system.servers;

import io.millrace.compose.ClickHouseSpec;
import io.millrace.compose.Loopback;
import io.millrace.compose.Server;
import io.millrace.compose.ServerProcess;
import io.millrace.compose.ServerSpec;
import java.nio.file.Path;
import java.time.ZoneId;

/** A ClickHouse of a test's own, with the time zone and the users that the test gives. */
public final class StandaloneClickHouse implements AutoCloseable {
  private final ProcessGroup group;
  private final Node node;

  private StandaloneClickHouse(ProcessGroup group, Node node) {
    this.group = group;
    this.node = node;
  }

  /**
   * Starts the server.
   *
   * @param zone a region, such as {@code Asia/Kathmandu}
   * @param users given here since the embedded build cannot run {@code CREATE USER}. The user
   *     {@code default} never has a password: it has every privilege if there are no others, else
   *     none over any data
   */
  public static StandaloneClickHouse start(Path dir, ZoneId zone, ClickHouseUser... users) {
    return ProcessGroup.start(
        dir,
        group -> {
          int port = Loopback.freePort();
          ServerSpec spec =
              users.length == 0
                  ? ClickHouseSpec.open(port, zone)
                  : new ClickHouseSpec(port, zone, ClickHouseUser.elements(users));
          ServerProcess server = group.add(Server.CLICKHOUSE.key(), spec);
          server.start();
          return new StandaloneClickHouse(group, new Node(server));
        });
  }

  /** The HTTP URL. */
  public String url() {
    return "http://" + node.address();
  }

  public Node node() {
    return node;
  }

  @Override
  public void close() {
    group.close();
  }
}
