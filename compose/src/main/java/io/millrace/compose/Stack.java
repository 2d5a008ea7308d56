package io.millrace.compose;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * MongoDB, Kafka, Apicurio Registry and ClickHouse as local processes on loopback ports.
 *
 * <p>The folder is the stack: it holds the ports, and each server's data, log and process id. The
 * processes outlive the JVM that started them, until {@link #down}.
 */
public final class Stack {
  private static final String REPLICA_SET = "rs0";
  private static final String LOCK = "lock";

  private final Path dir;
  private final StackPorts ports;
  private final Downloads downloads;

  private Stack(Path dir, Downloads downloads) {
    this.dir = dir;
    this.ports = StackPorts.of(dir);
    this.downloads = downloads;
  }

  /**
   * Starts each server that is not running, and returns once all four answer. If one fails, the
   * others stay up for the next attempt.
   *
   * @param progress gets lines for the user, one at a time
   */
  public static Stack up(Path dir, Consumer<String> progress) {
    return up(dir, EnumSet.allOf(Server.class), progress);
  }

  /** The same, for only some of the servers. */
  public static Stack up(Path dir, Set<Server> servers, Consumer<String> progress) {
    Object turn = new Object();
    Consumer<String> report =
        line -> {
          synchronized (turn) {
            progress.accept(line);
          }
        };
    Path folder = FileUtils.folder(dir);
    Downloads downloads = new Downloads(report);
    FileUtils.locked(
        folder.resolve(LOCK), () -> new Stack(folder, downloads).startAll(servers, report));
    return new Stack(folder, downloads);
  }

  /**
   * Stops the folder's servers, if it has any, and keeps their data. It waits for an {@link #up}
   * that is under way, which could otherwise start a server just afterwards.
   */
  public static void down(Path dir) {
    List<PidFile> servers =
        Arrays.stream(Server.values())
            .map(server -> dir.resolve(server.key()))
            .filter(Files::isDirectory)
            .map(home -> new PidFile(new ServerDirectory(FileUtils.folder(home))))
            .toList();
    if (!servers.isEmpty()) {
      FileUtils.locked(
          FileUtils.folder(dir).resolve(LOCK), () -> Await.forAll(servers, PidFile::stop));
    }
  }

  /** The connection string. */
  public String mongodb() {
    return replicaSet().uri();
  }

  /** The bootstrap address. */
  public String kafka() {
    return Loopback.address(ports.kafka());
  }

  /** The base URL, without {@code /apis}. */
  public String registry() {
    return Loopback.url(ports.registry());
  }

  /** The HTTP URL. The user {@code default} has no password. */
  public String clickhouse() {
    return Loopback.url(ports.clickhouse());
  }

  /** The process id of each server that is running now. */
  public Map<Server, Long> pids() {
    Map<Server, Long> pids = new EnumMap<>(Server.class);
    for (Server server : Server.values()) {
      process(server).pid().ifPresent(pid -> pids.put(server, pid));
    }
    return Collections.unmodifiableMap(pids);
  }

  public ServerProcess process(Server server) {
    return new ServerProcess(server.title(), dir.resolve(server.key()), spec(server), downloads);
  }

  /** Starts the server unless it runs, and returns once it is ready for clients. */
  public void start(Server server) {
    process(server).start();
    if (server == Server.MONGODB) {
      replicaSet().initiate();
    }
  }

  private void startAll(Set<Server> servers, Consumer<String> progress) {
    Await.forAll(
        servers,
        server -> {
          if (process(server).pid().isEmpty()) {
            progress.accept("Starting " + server.title());
          }
          start(server);
          progress.accept(server.title() + " is up");
        });
  }

  private ReplicaSet replicaSet() {
    return new ReplicaSet(REPLICA_SET, List.of(ports.mongodb()));
  }

  private ServerSpec spec(Server server) {
    return switch (server) {
      case MONGODB ->
          new MongodSpec(
              Downloads.MONGODB,
              ports.mongodb(),
              List.of(
                  "--replSet=" + REPLICA_SET,
                  "--wiredTigerCacheSizeGB=1",
                  // Otherwise SIGTERM is followed by 15 s of waiting for clients.
                  "--setParameter=shutdownTimeoutMillisForSignaledShutdown=100"));
      case KAFKA -> new KafkaSpec(ports.kafka(), ports.kafkaController(), Map.of());
      case REGISTRY -> new RegistrySpec(ports.registry(), ports.registryManagement(), Map.of());
      case CLICKHOUSE -> ClickHouseSpec.open(ports.clickhouse(), ZoneId.of("UTC"));
    };
  }
}
