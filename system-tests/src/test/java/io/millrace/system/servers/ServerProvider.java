package io.millrace.system.servers;

import io.millrace.compose.Server;
import io.millrace.compose.Stack;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/**
 * The four servers, from wherever this machine can get real ones.
 *
 * <p>A server named in the environment ({@code MILLRACE_MONGODB}, {@code MILLRACE_KAFKA}, {@code
 * MILLRACE_REGISTRY}, {@code MILLRACE_CLICKHOUSE}) is used as it is, and never stopped. The rest
 * are containers if a local Docker engine answers, and otherwise a {@link Stack}.
 */
public final class ServerProvider {
  private final Map<Server, String> addresses;
  private final Optional<Stack> stack;

  private ServerProvider(Map<Server, String> addresses, Optional<Stack> stack) {
    this.addresses = addresses;
    this.stack = stack;
  }

  /**
   * Returns once the servers that it had to start answer. They stop with this JVM.
   *
   * @param dir for a stack's data and logs
   */
  public static ServerProvider start(Path dir, Consumer<String> progress) {
    Map<Server, String> addresses = new EnumMap<>(Server.class);
    Set<Server> missing = EnumSet.noneOf(Server.class);
    for (Server server : Server.values()) {
      String named = System.getenv().getOrDefault("MILLRACE_" + server.name(), "");
      if (named.isBlank()) {
        missing.add(server);
      } else {
        addresses.put(server, named.strip());
      }
    }
    if (missing.isEmpty()) {
      return new ServerProvider(addresses, Optional.empty());
    }
    if (DockerServers.engineAnswers()) {
      DockerServers containers = DockerServers.start(missing, progress);
      addresses.putAll(containers.addresses());
      return new ServerProvider(addresses, Optional.empty());
    }
    ShutdownHook down = ShutdownHook.run(() -> Stack.down(dir));
    try {
      Stack stack = Stack.up(dir, missing, progress);
      missing.forEach(server -> addresses.put(server, address(stack, server)));
      return new ServerProvider(addresses, Optional.of(stack));
    } catch (RuntimeException e) {
      down.runNow();
      throw e;
    }
  }

  /** The connection string. */
  public String mongodb() {
    return address(Server.MONGODB);
  }

  /** The bootstrap address. */
  public String kafka() {
    return address(Server.KAFKA);
  }

  /** The base URL, without {@code /apis}. */
  public String registry() {
    return address(Server.REGISTRY);
  }

  /** The HTTP URL. */
  public String clickhouse() {
    return address(Server.CLICKHOUSE);
  }

  /** The local processes, if there are any. Only those can be killed and paused. */
  public Optional<Stack> stack() {
    return stack;
  }

  private static String address(Stack stack, Server server) {
    return switch (server) {
      case MONGODB -> stack.mongodb();
      case KAFKA -> stack.kafka();
      case REGISTRY -> stack.registry();
      case CLICKHOUSE -> stack.clickhouse();
    };
  }

  private String address(Server server) {
    return Objects.requireNonNull(addresses.get(server));
  }
}
