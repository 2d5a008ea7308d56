package io.millrace.compose;

import com.mongodb.MongoCommandException;
import com.mongodb.MongoException;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.bson.Document;

/** Joins running {@code mongod} processes into a replica set. */
public record ReplicaSet(String name, List<Integer> ports) {
  private static final int ALREADY_INITIALIZED = 23;

  public String hosts() {
    return ports.stream().map(Loopback::address).collect(Collectors.joining(","));
  }

  public String uri() {
    return "mongodb://" + hosts() + "/?replicaSet=" + name;
  }

  /** Forms a set with the default settings, whose members demand no login. */
  public void initiate() {
    initiate(
        member -> MongoClients.create("mongodb://" + member + "/?directConnection=true"),
        new Document());
  }

  /**
   * Returns once there is a primary and every other member is a secondary. A set that exists
   * already is left as it is.
   *
   * @param connect gives a direct connection to the member at an address
   * @param config fields of the set's configuration, besides its name and members
   */
  public void initiate(Function<String, MongoClient> connect, Document config) {
    List<Document> members =
        IntStream.range(0, ports.size())
            .mapToObj(i -> new Document("_id", i).append("host", Loopback.address(ports.get(i))))
            .toList();
    Document whole = new Document(config).append("_id", name).append("members", members);
    List<MongoClient> clients = ports.stream().map(Loopback::address).map(connect).toList();
    try {
      initiateOnce(clients.get(0), whole);
      if (!Await.until(Await.START_LIMIT, () -> formed(clients))) {
        throw new StackException(
            "The replica set at %s did not form. See its members' logs.".formatted(hosts()));
      }
    } catch (MongoException e) {
      throw new StackException(
          "Cannot form the replica set %s at %s: %s".formatted(name, hosts(), e.getMessage()));
    } finally {
      clients.forEach(MongoClient::close);
    }
  }

  /** A server's view of itself, under the name that 4.2 also knows. It needs no login. */
  public static Document hello(MongoClient client) {
    return client.getDatabase("admin").runCommand(new Document("isMaster", 1));
  }

  private static void initiateOnce(MongoClient client, Document config) {
    try {
      client.getDatabase("admin").runCommand(new Document("replSetInitiate", config));
    } catch (MongoCommandException e) {
      if (e.getErrorCode() != ALREADY_INITIALIZED) {
        throw e;
      }
    }
  }

  private static boolean formed(List<MongoClient> clients) {
    List<Document> views = clients.stream().map(ReplicaSet::hello).toList();
    return views.stream().filter(view -> view.getBoolean("ismaster", false)).count() == 1
        && views.stream().filter(view -> view.getBoolean("secondary", false)).count()
            == clients.size() - 1;
  }
}
