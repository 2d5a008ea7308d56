package io.millrace.system.servers;

import io.millrace.compose.Loopback;
import io.millrace.compose.RegistrySpec;
import io.millrace.compose.Server;
import io.millrace.compose.ServerProcess;
import io.millrace.compose.ServerSpec;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** A registry of a test's own. */
public final class StandaloneRegistry implements AutoCloseable {
  private static final String USERS = "quarkus.security.users.embedded.";

  private final ProcessGroup group;
  private final Node node;

  private StandaloneRegistry(ProcessGroup group, Node node) {
    this.group = group;
    this.node = node;
  }

  public static StandaloneRegistry open(Path dir) {
    return start(dir, Map.of());
  }

  /** Demands HTTP basic authentication. A role is sr-admin, sr-developer or sr-readonly. */
  public static StandaloneRegistry secured(Path dir, Map<Credentials, String> roles) {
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
    return start(dir, settings);
  }

  private static StandaloneRegistry start(Path dir, Map<String, String> settings) {
    return ProcessGroup.start(
        dir,
        group -> {
          ServerSpec spec = new RegistrySpec(Loopback.freePort(), Loopback.freePort(), settings);
          ServerProcess server = group.add(Server.REGISTRY.key(), spec);
          server.start();
          return new StandaloneRegistry(group, new Node(server));
        });
  }

  /** The base URL, without {@code /apis}. */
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
