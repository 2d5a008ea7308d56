package io.millrace.system.servers;

import com.mongodb.MongoException;
import com.mongodb.client.MongoClient;
import io.millrace.compose.Await;
import io.millrace.compose.Loopback;
import io.millrace.compose.MongodSpec;
import io.millrace.compose.ReplicaSet;
import io.millrace.compose.ServerProcess;
import io.millrace.compose.StackException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.bson.Document;

/** Starts the processes of each kind of MongoDB deployment, and joins them. */
final class MongoLayout {
  private static final int SHARDS = 2;
  private static final int ELECTION_TIMEOUT_MILLIS = 2000;
  private static final int HEARTBEAT_MILLIS = 500;

  // A sharded change stream holds an event back until every idle shard has written a no-op.
  private static final String FREQUENT_NO_OPS = "--setParameter=periodicNoopIntervalSecs=1";

  private final ProcessGroup group;
  private final MongoOptions options;
  private final MongoAccess access;
  private final List<String> security;

  MongoLayout(ProcessGroup group, MongoOptions options) {
    this.group = group;
    this.options = options;
    this.access = options.access();
    this.security = access.serverOptions(group.dir());
  }

  MongoDeployment standalone() {
    Node node = mongod("mongod", Loopback.freePort(), List.of());
    group.startAll();
    return open(List.of(node), List.of());
  }

  MongoDeployment replicaSet(int size) {
    ReplicaSet set = plan("rs0", size);
    List<Node> members = members(set);
    group.startAll();
    set.initiate(access.anonymous()::connectDirectly, fastElections());
    return open(members, List.of("replicaSet=" + set.name()));
  }

  MongoDeployment sharded(int membersOfAShard) {
    ReplicaSet config = plan("config", 1);
    List<ReplicaSet> shards =
        IntStream.range(0, SHARDS).mapToObj(i -> plan("shard" + i, membersOfAShard)).toList();
    members(config, "--configsvr", FREQUENT_NO_OPS);
    shards.forEach(shard -> members(shard, "--shardsvr", FREQUENT_NO_OPS));
    group.startAll();
    config.initiate(access.anonymous()::connectDirectly, new Document("configsvr", true));
    Await.forAll(
        shards, shard -> shard.initiate(access.anonymous()::connectDirectly, new Document()));

    int port = Loopback.freePort();
    ServerProcess router =
        group.add("mongos", new MongosSpec(options.version(), port, config, security));
    router.start();
    MongoDeployment cluster = open(List.of(new Node(router)), List.of());
    try (MongoClient client = cluster.connect()) {
      for (ReplicaSet shard : shards) {
        run(client, new Document("addShard", shard.name() + "/" + shard.hosts()));
      }
    }
    return cluster;
  }

  private static ReplicaSet plan(String name, int size) {
    return new ReplicaSet(
        name, IntStream.range(0, size).mapToObj(i -> Loopback.freePort()).toList());
  }

  private List<Node> members(ReplicaSet set, String... role) {
    List<String> arguments = new ArrayList<>(List.of(role));
    arguments.add("--replSet=" + set.name());
    arguments.addAll(options.oplogOptions());
    List<Node> members = new ArrayList<>();
    for (int port : set.ports()) {
      members.add(mongod(set.name() + "-" + members.size(), port, arguments));
    }
    return members;
  }

  private Node mongod(String name, int port, List<String> arguments) {
    List<String> all = new ArrayList<>(arguments);
    all.add("--wiredTigerCacheSizeGB=0.5");
    all.add("--setParameter=enableTestCommands=1");
    all.addAll(security);
    return new Node(group.add(name, new MongodSpec(options.version().release(), port, all)));
  }

  private static Document fastElections() {
    return new Document(
        "settings",
        new Document("electionTimeoutMillis", ELECTION_TIMEOUT_MILLIS)
            .append("heartbeatIntervalMillis", HEARTBEAT_MILLIS));
  }

  private MongoDeployment open(List<Node> nodes, List<String> uriOptions) {
    MongoDeployment deployment = new MongoDeployment(group, access, nodes, uriOptions);
    access.root().ifPresent(root -> createRoot(root, deployment.hosts(), uriOptions));
    return deployment;
  }

  private void createRoot(Credentials root, String hosts, List<String> uriOptions) {
    try (MongoClient client = access.anonymous().connect(hosts, uriOptions)) {
      run(
          client,
          new Document("createUser", root.username())
              .append("pwd", root.password())
              .append("roles", List.of("root")));
    }
  }

  private static void run(MongoClient client, Document command) {
    try {
      client.getDatabase("admin").runCommand(command);
    } catch (MongoException e) {
      throw new StackException(
          "MongoDB refused %s: %s".formatted(command.keySet().iterator().next(), e.getMessage()));
    }
  }
}
