package io.millrace.compose;

import com.mongodb.MongoCommandException;
import com.mongodb.MongoException;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.bson.Document;

/** Joins running {@code mongod} processes into a replica set. */
record ReplicaSet(String name, List<Integer> ports) {
  private static final int ALREADY_INITIALIZED = 23;

  String hosts() {
    return ports.stream().map(Loopback::address).collect(Collectors.joining(","));
  }

  String uri() {
    return "mongodb://" + hosts() + "/?replicaSet=" + name;
  }

  /** Returns once the first member is primary. A set that exists already is left as it is. */
  void initiate() {
    List<Document> members =
        IntStream.range(0, ports.size())
            .mapToObj(i -> new Document("_id", i).append("host", Loopback.address(ports.get(i))))
            .toList();
    Document config = new Document("_id", name).append("members", members);
    String first = "mongodb://" + Loopback.address(ports.get(0)) + "/?directConnection=true";
    try (MongoClient client = MongoClients.create(first)) {
      try {
        client.getDatabase("admin").runCommand(new Document("replSetInitiate", config));
      } catch (MongoCommandException e) {
        if (e.getErrorCode() != ALREADY_INITIALIZED) {
          throw e;
        }
      }
      if (!Wait.until(Wait.START_LIMIT, () -> isPrimary(client))) {
        throw new StackException(
            "MongoDB at %s elected no primary. See its log.".formatted(hosts()));
      }
    } catch (MongoException e) {
      throw new StackException(
          "Cannot form the replica set %s at %s: %s".formatted(name, hosts(), e.getMessage()));
    }
  }

  private static boolean isPrimary(MongoClient client) {
    Document reply = client.getDatabase("admin").runCommand(new Document("isMaster", 1));
    return reply.getBoolean("ismaster", false);
  }
}
