package io.millrace.system.servers;

import io.millrace.compose.ClickHouseSpec;
import io.millrace.compose.Loopback;
import io.millrace.compose.Server;
import io.millrace.compose.ServerSpec;
import java.nio.file.Path;
import java.time.ZoneId;

/** A ClickHouse of a test's own, with the time zone and the users that the test gives. */
public final class StandaloneClickHouse implements AutoCloseable {
  private final ProcessGroup group;
  private final int port = Loopback.freePort();
  private final ZoneId zone;
  private Node node;

  private StandaloneClickHouse(ProcessGroup group, ZoneId zone) {
    this.group = group;
    this.zone = zone;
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
          StandaloneClickHouse server = new StandaloneClickHouse(group, zone);
          server.startFor(users);
          return server;
        });
  }

  /** Starts the server, or restarts it, with only these users. */
  public void startFor(ClickHouseUser... users) {
    ServerSpec spec =
        users.length == 0
            ? ClickHouseSpec.open(port, zone)
            : new ClickHouseSpec(port, zone, ClickHouseUser.elements(users));
    node = new Node(group.replace(Server.CLICKHOUSE.key(), spec));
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
