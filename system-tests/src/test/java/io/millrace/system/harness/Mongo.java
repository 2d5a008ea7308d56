package io.millrace.system.harness;

import com.mongodb.ConnectionString;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import org.bson.BsonDocument;

/** A MongoDB deployment, and the tests' client of it. */
public record Mongo(String uri, MongoClient client) implements AutoCloseable {

  public static Mongo connect(String uri) {
    return new Mongo(uri, MongoClients.create(uri));
  }

  /** The first server's {@code host:port}. */
  public String address() {
    return new ConnectionString(uri).getHosts().get(0);
  }

  public BsonDocument admin(String command) {
    return client.getDatabase("admin").runCommand(BsonDocument.parse(command), BsonDocument.class);
  }

  @Override
  public void close() {
    client.close();
  }
}
