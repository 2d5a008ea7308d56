package io.millrace.compose;

import com.mongodb.MongoException;
import com.mongodb.client.MongoClient;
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

  private final Fleet fleet;
  private final MongoOptions options;
  private final MongoAccess access;
  private final List<String> security;

  MongoLayout(Fleet fleet, MongoOptions options) {
    this.fleet = fleet;
    this.options = options;
    this.access = options.access();
    this.security = access.serverOptions(fleet.dir());
  }

  MongoDeployment standalone() {
    Node node = mongod("mongod", Loopback.freePort(), List.of());
    fleet.startAll();
    return open(List.of(node), List.of());
  }

  MongoDeployment replicaSet(int size) {
    ReplicaSet set = plan("rs0", size);
    List<Node> members = members(set);
    fleet.startAll();
    set.initiate(access.anonymous(), fastElections());
    return open(members, set.uriOptions());
  }

  MongoDeployment sharded(int membersOfAShard) {
    ReplicaSet config = plan("config", 1);
    List<ReplicaSet> shards =
        IntStream.range(0, SHARDS).mapToObj(i -> plan("shard" + i, membersOfAShard)).toList();
    members(config, "--configsvr", FREQUENT_NO_OPS);
    shards.forEach(shard -> members(shard, "--shardsvr", FREQUENT_NO_OPS));
    fleet.startAll();
    config.initiate(access.anonymous(), new Document("configsvr", true));
    Wait.forAll(shards, shard -> shard.initiate(access.anonymous(), new Document()));

    int port = Loopback.freePort();
    Daemon router =
        fleet.add("mongos", new MongosRecipe(options.version(), port, config, security));
    router.start();
    MongoDeployment cluster = open(List.of(new Node(router, port)), List.of());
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
    return new Node(fleet.add(name, new MongodRecipe(options.version(), port, all)), port);
  }

  private static Document fastElections() {
    return new Document(
        "settings",
        new Document("electionTimeoutMillis", ELECTION_TIMEOUT_MILLIS)
            .append("heartbeatIntervalMillis", HEARTBEAT_MILLIS));
  }

  private MongoDeployment open(List<Node> nodes, List<String> uriOptions) {
    MongoDeployment deployment = new MongoDeployment(fleet, access, nodes, uriOptions);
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
