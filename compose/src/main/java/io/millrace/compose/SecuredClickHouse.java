package io.millrace.compose;

import java.nio.file.Path;
import java.time.ZoneId;
import java.util.List;

/** A ClickHouse that demands passwords, in a time zone of the test's choice. */
public final class SecuredClickHouse implements AutoCloseable {
  private final Fleet fleet;
  private final Node node;

  private SecuredClickHouse(Fleet fleet, Node node) {
    this.fleet = fleet;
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
  public static SecuredClickHouse start(Path dir, ZoneId zone, ClickHouseUser... users) {
    return Fleet.start(
        dir,
        fleet -> {
          int port = Loopback.freePort();
          Recipe recipe = new ClickHouseRecipe(port, zone, List.of(users));
          Daemon server = fleet.add(Server.CLICKHOUSE.key(), recipe);
          server.start();
          return new SecuredClickHouse(fleet, new Node(server, port));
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
    fleet.close();
  }
}
