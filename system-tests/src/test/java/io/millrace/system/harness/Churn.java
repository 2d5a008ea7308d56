package io.millrace.system.harness;

import static com.mongodb.client.model.Filters.eq;
import static com.mongodb.client.model.Updates.inc;

import com.mongodb.client.MongoCollection;
import com.mongodb.client.model.ReplaceOptions;
import java.util.Random;
import org.bson.BsonDocument;

/** A repeatable mix of inserts, updates, deletes and transactions over a {@link Source#fill}. */
public final class Churn {
  private static final ReplaceOptions UPSERT = new ReplaceOptions().upsert(true);

  private final Random random = new Random(1);
  private final Source source;
  private int nextId;

  public Churn(Source source, int filled) {
    this.source = source;
    this.nextId = filled;
  }

  /** Makes one write of each kind, to ids all over the collection. */
  public void round() {
    MongoCollection<BsonDocument> collection = source.driver();
    collection.insertOne(document(nextId++));
    collection.updateOne(eq(anyId()), inc("n", 1));
    collection.deleteOne(eq(anyId()));
    int reborn = anyId();
    source.inTransaction(
        session -> {
          collection.updateOne(session, eq(anyId()), inc("n", 1));
          collection.deleteOne(session, eq(reborn));
          collection.replaceOne(session, eq(reborn), document(reborn), UPSERT);
          collection.deleteOne(session, eq(anyId()));
        });
  }

  private int anyId() {
    return random.nextInt(nextId);
  }

  private BsonDocument document(int id) {
    return BsonDocument.parse("{_id: " + id + ", n: " + random.nextInt(1_000_000) + "}");
  }
}
