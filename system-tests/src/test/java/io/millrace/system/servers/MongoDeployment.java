package io.millrace.system.servers;

import com.mongodb.MongoException;
import com.mongodb.client.MongoClient;
import io.millrace.compose.Await;
import io.millrace.compose.ReplicaSet;
import io.millrace.compose.StackException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import org.bson.Document;

/** A MongoDB of a test's own, in any of the shapes that people run. Give each a new folder. */
public final class MongoDeployment implements AutoCloseable {
  private final ProcessGroup group;
  private final MongoAccess access;
  private final List<Node> members;
  private final List<String> uriOptions;

  MongoDeployment(
      ProcessGroup group, MongoAccess access, List<Node> members, List<String> uriOptions) {
    this.group = group;
    this.access = access;
    this.members = List.copyOf(members);
    this.uriOptions = uriOptions;
  }

  /** One server outside any replica set, and so without change streams. */
  public static MongoDeployment standalone(Path dir, MongoOptions options) {
    return ProcessGroup.start(dir, group -> new MongoLayout(group, options).standalone());
  }

  /** The replica set {@code rs0}, which replaces a lost primary within a few seconds. */
  public static MongoDeployment replicaSet(Path dir, int members, MongoOptions options) {
    return ProcessGroup.start(dir, group -> new MongoLayout(group, options).replicaSet(members));
  }

  /** The shards {@code shard0} and {@code shard1} behind one {@code mongos}. */
  public static MongoDeployment sharded(Path dir, MongoOptions options) {
    return sharded(dir, 1, options);
  }

  public static MongoDeployment sharded(Path dir, int membersOfAShard, MongoOptions options) {
    return ProcessGroup.start(
        dir, group -> new MongoLayout(group, options).sharded(membersOfAShard));
  }

  /** The connection string, with the root user and {@code tls=true} where they are needed. */
  public String uri() {
    return access.uri(hosts(), uriOptions);
  }

  /** The members' addresses, comma-separated. */
  public String hosts() {
    return members.stream().map(Node::address).collect(Collectors.joining(","));
  }

  /** A new client with every privilege, which trusts the private authority. */
  public MongoClient connect() {
    return access.connect(hosts(), uriOptions);
  }

  /** The processes that clients connect to. Of a sharded cluster, that is the router. */
  public List<Node> members() {
    return members;
  }

  /** The member that takes writes. Waits out an election. */
  public Node primary() {
    return Await.forValue(
            Await.START_LIMIT, () -> members.stream().filter(this::takesWrites).findFirst())
        .orElseThrow(
            () ->
                new StackException(
                    "MongoDB at %s has no primary. Is a majority up?".formatted(hosts())));
  }

  /** The number of the election that made the primary. */
  public long term() {
    try (MongoClient client = connect()) {
      return client
          .getDatabase("admin")
          .runCommand(new Document("replSetGetStatus", 1))
          .getLong("term");
    }
  }

  /** Has the primary hand over, and returns its successor. It stays out of elections for 10 s. */
  public Node stepDown() {
    try (MongoClient client = connect()) {
      client
          .getDatabase("admin")
          .runCommand(Document.parse("{replSetStepDown: 10, secondaryCatchUpPeriodSecs: 9}"));
    }
    return primary();
  }

  @Override
  public void close() {
    group.close();
  }

  private boolean takesWrites(Node member) {
    if (!member.isRunning()) {
      return false;
    }
    // A paused member accepts connections and then says nothing.
    List<String> impatient =
        List.of(
            "directConnection=true",
            "serverSelectionTimeoutMS=1000",
            "connectTimeoutMS=1000",
            "socketTimeoutMS=1000");
    try (MongoClient client = access.anonymous().connect(member.address(), impatient)) {
      return ReplicaSet.hello(client).getBoolean("ismaster", false);
    } catch (MongoException e) {
      return false;
    }
  }
}
