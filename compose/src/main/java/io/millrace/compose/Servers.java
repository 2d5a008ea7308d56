package io.millrace.compose;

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
 * are containers if Testcontainers is on the classpath and a local Docker engine answers, and
 * otherwise a {@link Stack}.
 */
public final class Servers implements AutoCloseable {
  private final Map<Server, String> addresses;
  private final Optional<Stack> stack;
  private final Runnable stop;

  private Servers(Map<Server, String> addresses, Optional<Stack> stack, Runnable stop) {
    this.addresses = addresses;
    this.stack = stack;
    this.stop = stop;
  }

  /**
   * Returns once the servers that it had to start answer. They stop at the latest with this JVM.
   *
   * @param dir for a stack's data and logs
   */
  public static Servers start(Path dir, Consumer<String> progress) {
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
      return new Servers(addresses, Optional.empty(), () -> {});
    }
    if (hasTestcontainers() && Containers.engineAnswers()) {
      Containers containers = Containers.start(missing, progress);
      addresses.putAll(containers.addresses());
      return new Servers(addresses, Optional.empty(), containers::stop);
    }
    OnExit down = OnExit.run(() -> Stack.down(dir));
    try {
      Stack stack = Stack.up(dir, missing, progress);
      missing.forEach(server -> addresses.put(server, stack.address(server)));
      return new Servers(addresses, Optional.of(stack), down::runNow);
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

  @Override
  public void close() {
    stop.run();
  }

  private String address(Server server) {
    return Objects.requireNonNull(addresses.get(server));
  }

  private static boolean hasTestcontainers() {
    return Servers.class.getResource("/org/testcontainers/DockerClientFactory.class") != null;
  }
}
