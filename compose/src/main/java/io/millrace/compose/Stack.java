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
import org.bson.Document;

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

  static Stack up(Path dir, Set<Server> servers, Consumer<String> progress) {
    Object turn = new Object();
    Consumer<String> report =
        line -> {
          synchronized (turn) {
            progress.accept(line);
          }
        };
    Path folder = Disk.folder(dir);
    Downloads downloads = new Downloads(report);
    Disk.locked(folder.resolve(LOCK), () -> new Stack(folder, downloads).startAll(servers, report));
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
            .map(home -> new PidFile(new Home(Disk.folder(home))))
            .toList();
    if (!servers.isEmpty()) {
      Disk.locked(Disk.folder(dir).resolve(LOCK), () -> Wait.forAll(servers, PidFile::stop));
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

  public String address(Server server) {
    return switch (server) {
      case MONGODB -> mongodb();
      case KAFKA -> kafka();
      case REGISTRY -> registry();
      case CLICKHOUSE -> clickhouse();
    };
  }

  /** The process id of each server that is running now. */
  public Map<Server, Long> pids() {
    Map<Server, Long> pids = new EnumMap<>(Server.class);
    for (Server server : Server.values()) {
      daemon(server).pid().ifPresent(pid -> pids.put(server, pid));
    }
    return Collections.unmodifiableMap(pids);
  }

  /** Kafka or ClickHouse, to back up and restore. */
  public Node node(Server server) {
    return new Node(daemon(server), recipe(server).ports().get(0));
  }

  /** Sends SIGKILL, and returns once the server is gone. */
  public void kill(Server server) {
    daemon(server).kill();
  }

  /** Freezes the server. Its connections stay open and get no answer. */
  public void pause(Server server) {
    daemon(server).pause();
  }

  public void resume(Server server) {
    daemon(server).resume();
  }

  /** Kills the server if it runs, and returns once it answers again, with its data. */
  public void restart(Server server) {
    kill(server);
    start(server);
  }

  /** Kills the server if it runs, and returns once it answers again, empty. */
  public void wipe(Server server) {
    kill(server);
    daemon(server).deleteData();
    start(server);
  }

  private void startAll(Set<Server> servers, Consumer<String> progress) {
    Wait.forAll(
        servers,
        server -> {
          if (daemon(server).pid().isEmpty()) {
            progress.accept("Starting " + server.title());
          }
          start(server);
          progress.accept(server.title() + " is up");
        });
  }

  private void start(Server server) {
    daemon(server).start();
    if (server == Server.MONGODB) {
      replicaSet().initiate(MongoAccess.OPEN, new Document());
    }
  }

  private ReplicaSet replicaSet() {
    return new ReplicaSet(REPLICA_SET, List.of(ports.mongodb()));
  }

  private Daemon daemon(Server server) {
    return new Daemon(server.title(), dir.resolve(server.key()), recipe(server), downloads);
  }

  private Recipe recipe(Server server) {
    return switch (server) {
      case MONGODB ->
          new MongodRecipe(
              MongoVersion.V8_0,
              ports.mongodb(),
              List.of("--replSet=" + REPLICA_SET, "--wiredTigerCacheSizeGB=1"));
      case KAFKA -> new KafkaRecipe(ports.kafka(), ports.kafkaController(), Map.of());
      case REGISTRY -> new RegistryRecipe(ports.registry(), ports.registryManagement(), Map.of());
      case CLICKHOUSE -> new ClickHouseRecipe(ports.clickhouse(), ZoneId.of("UTC"), List.of());
    };
  }
}
