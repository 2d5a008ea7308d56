package io.millrace.system.bench;

import com.mongodb.WriteConcern;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.ChangeStreamPreAndPostImagesOptions;
import com.mongodb.client.model.CreateCollectionOptions;
import java.util.List;
import java.util.stream.LongStream;
import org.bson.Document;
import org.bson.RawBsonDocument;

/** The benchmark's MongoDB. */
final class Mongo implements AutoCloseable {
  private static final int FILL_BATCH = 5_000;

  /** Leaves out the sections that are slow to gather. */
  private static final Document BRIEF_STATUS =
      Document.parse(
          """
          {serverStatus: 1, wiredTiger: 0, tcmalloc: 0, locks: 0, repl: 0, network: 0, queues: 0,
           storageEngine: 0, transactions: 0, extra_info: 0, oplogTruncation: 0, catalogStats: 0,
           metrics: {commands: false, aggStageCounters: false, operatorCounters: false}}""");

  private final MongoClient client;

  Mongo(String uri) {
    this.client = MongoClients.create(uri);
  }

  MongoDatabase database(String name) {
    return client.getDatabase(name);
  }

  MongoCollection<RawBsonDocument> collection(String name) {
    return database(Rig.DATABASE).getCollection(name, RawBsonDocument.class);
  }

  /** An empty collection with both images on, in place of any of that name. */
  MongoCollection<RawBsonDocument> recreate(String name) {
    collection(name).drop();
    database(Rig.DATABASE)
        .createCollection(
            name,
            new CreateCollectionOptions()
                .changeStreamPreAndPostImagesOptions(
                    new ChangeStreamPreAndPostImagesOptions(true)));
    return collection(name);
  }

  /** A collection of this many orders, which is made unless an earlier run has left it. */
  MongoCollection<RawBsonDocument> orders(String name, long orders) {
    if (collection(name).estimatedDocumentCount() != orders) {
      System.err.printf("Inserting %,d orders%n", orders);
      recreate(name);
      fill(name, orders);
    }
    return collection(name);
  }

  void fill(String name, long orders) {
    MongoCollection<RawBsonDocument> collection =
        collection(name).withWriteConcern(WriteConcern.W1);
    LongStream.range(0, (orders + FILL_BATCH - 1) / FILL_BATCH)
        .parallel()
        .map(batch -> batch * FILL_BATCH)
        .forEach(
            from -> collection.insertMany(Orders.range(from, Math.min(orders, from + FILL_BATCH))));
    settle();
  }

  /** Writes dirty pages now, so that the first contender does not pay for them. */
  void settle() {
    admin(new Document("fsync", 1));
  }

  /** The documents and change events that all clients have been given so far. */
  long recordsRead() {
    return admin(BRIEF_STATUS).getEmbedded(List.of("metrics", "document", "returned"), Long.class);
  }

  Document admin(Document command) {
    return database("admin").runCommand(command);
  }

  @Override
  public void close() {
    client.close();
  }
}
