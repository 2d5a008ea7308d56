package io.millrace.system.harness;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.ClientSession;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.ChangeStreamPreAndPostImagesOptions;
import com.mongodb.client.model.CreateCollectionOptions;
import com.mongodb.client.model.Projections;
import com.mongodb.client.model.RenameCollectionOptions;
import io.millrace.system.checker.Key;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.bson.BsonDocument;

/** A MongoDB collection, with its default table and its topic. Documents are in shell syntax. */
public final class Source {
  private final MongoClient client;
  private final MongoCollection<BsonDocument> collection;
  private final Table table;
  private final Topic topic;

  Source(MongoClient client, String database, String name, Table table, Topic topic) {
    this.client = client;
    this.collection = client.getDatabase(database).getCollection(name, BsonDocument.class);
    this.table = table;
    this.topic = topic;
  }

  public String name() {
    return collection.getNamespace().getCollectionName();
  }

  /** The name as {@code database.collection}. */
  public String namespace() {
    return collection.getNamespace().getFullName();
  }

  public Table table() {
    return table;
  }

  /** The topic, if Kafka takes the collection's name as it is. */
  public Topic topic() {
    return topic;
  }

  public MongoCollection<BsonDocument> driver() {
    return collection;
  }

  public MongoDatabase database() {
    return client.getDatabase(collection.getNamespace().getDatabaseName());
  }

  /** Creates the collection with pre- and post-images. */
  public Source withImages() {
    database()
        .createCollection(
            name(),
            new CreateCollectionOptions()
                .changeStreamPreAndPostImagesOptions(
                    new ChangeStreamPreAndPostImagesOptions(true)));
    return this;
  }

  public Source insert(String... documents) {
    collection.insertMany(Arrays.stream(documents).map(BsonDocument::parse).toList());
    return this;
  }

  /**
   * Inserts one document for each number from {@code from} up to, but not including, {@code to}.
   */
  public Source insert(int from, int to, IntFunction<String> document) {
    return insert(IntStream.range(from, to).mapToObj(document).toArray(String[]::new));
  }

  /** Inserts documents with the ids 0 to {@code count - 1}, each with {@code n: 0} and padding. */
  public Source fill(int count, int paddingBytes) {
    String padding = "x".repeat(paddingBytes);
    return insert(0, count, id -> "{_id: " + id + ", n: 0, padding: '" + padding + "'}");
  }

  /** Sets fields of the document whose {@code _id} is this number. */
  public void set(int id, String fields) {
    update("{_id: " + id + "}", "{$set: " + fields + "}");
  }

  public void update(String filter, String update) {
    assertThat(
            collection
                .updateMany(BsonDocument.parse(filter), BsonDocument.parse(update))
                .getMatchedCount())
        .as("documents that match %s", filter)
        .isPositive();
  }

  public void delete(int id) {
    delete("{_id: " + id + "}");
  }

  public void delete(String filter) {
    assertThat(collection.deleteMany(BsonDocument.parse(filter)).getDeletedCount())
        .as("documents that match %s", filter)
        .isPositive();
  }

  public void inTransaction(Consumer<ClientSession> writes) {
    try (ClientSession session = client.startSession()) {
      session.withTransaction(
          () -> {
            writes.accept(session);
            return true;
          });
    }
  }

  /** Renames the collection, replacing the target if there is one. */
  public void renameTo(Source target) {
    collection.renameCollection(
        target.collection.getNamespace(), new RenameCollectionOptions().dropTarget(true));
  }

  /** Waits until the default table equals the collection, value for value. */
  public void awaitLoaded() {
    table.awaitEqualTo(this);
  }

  public List<BsonDocument> documents() {
    return collection.find().into(new ArrayList<>());
  }

  List<Key> keys() {
    return collection
        .find()
        .projection(Projections.include("_id"))
        .map(one -> Key.of(one.get("_id")))
        .into(new ArrayList<>());
  }
}
