package io.millrace.system.servers;

import io.millrace.compose.Loopback;
import io.millrace.compose.RegistrySpec;
import io.millrace.compose.Server;
import io.millrace.compose.ServerSpec;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** A registry that demands HTTP basic authentication, and checks roles. */
public final class SecuredRegistry implements AutoCloseable {
  private static final String USERS = "quarkus.security.users.embedded.";

  private final ProcessGroup group;
  private final int port;

  private SecuredRegistry(ProcessGroup group, int port) {
    this.group = group;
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
    return ProcessGroup.start(
        dir,
        group -> {
          int port = Loopback.freePort();
          ServerSpec spec = new RegistrySpec(port, Loopback.freePort(), settings);
          group.add(Server.REGISTRY.key(), spec).start();
          return new SecuredRegistry(group, port);
        });
  }

  /** The base URL, without {@code /apis}. */
  public String url() {
    return Loopback.url(port);
  }

  @Override
  public void close() {
    group.close();
  }
}
