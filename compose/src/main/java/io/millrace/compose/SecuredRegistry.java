package io.millrace.compose;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** A registry that demands HTTP basic authentication, and checks roles. */
public final class SecuredRegistry implements AutoCloseable {
  private static final String USERS = "quarkus.security.users.embedded.";

  private final Fleet fleet;
  private final int port;

  private SecuredRegistry(Fleet fleet, int port) {
    this.fleet = fleet;
    this.port = port;
  }

  /** Starts it with these users, each with its role: sr-admin, sr-developer or sr-readonly. */
  public static SecuredRegistry start(Path dir, Map<Credentials, String> roles) {
    Map<String, String> settings = new HashMap<>();
    settings.put("quarkus.http.auth.basic", "true");
    settings.put("apicurio.auth.role-based-authorization", "true");
    settings.put(USERS + "enabled", "true");
    settings.put(USERS + "plain-text", "true");
    roles.forEach(
        (user, role) -> {
          settings.put(USERS + "users." + user.username(), user.password());
          settings.put(USERS + "roles." + user.username(), role);
        });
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
