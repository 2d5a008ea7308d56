package io.millrace.compose;

import java.nio.file.Path;
import java.util.Map;

/** A registry that takes only one user, by HTTP basic authentication. */
public final class SecuredRegistry implements AutoCloseable {
  private static final String USERS = "quarkus.security.users.embedded.";

  private final Fleet fleet;
  private final int port;

  private SecuredRegistry(Fleet fleet, int port) {
    this.fleet = fleet;
    this.port = port;
  }

  public static SecuredRegistry start(Path dir, Credentials user) {
    Map<String, String> settings =
        Map.ofEntries(
            Map.entry("quarkus.http.auth.basic", "true"),
            Map.entry(USERS + "enabled", "true"),
            Map.entry(USERS + "plain-text", "true"),
            Map.entry(USERS + "users." + user.username(), user.password()),
            Map.entry(USERS + "roles." + user.username(), "sr-admin"));
    return Fleet.start(
        dir,
        fleet -> {
          int port = Loopback.freePort();
          Recipe recipe = new RegistryRecipe(port, Loopback.freePort(), settings);
          fleet.add(Server.REGISTRY.key(), recipe).start();
          return new SecuredRegistry(fleet, port);
        });
  }

  /** The base URL, without {@code /apis}. */
  public String url() {
    return Loopback.url(port);
  }

  @Override
  public void close() {
    fleet.close();
  }
}
