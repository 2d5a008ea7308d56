package io.millrace.system.harness;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.MongoCollection;
import java.util.Base64;
import java.util.Random;
import org.bson.BsonDocument;
import org.bson.BsonTimestamp;
import org.bson.Document;

/** The oplog of a MongoDB that was started with a size of {@link #MEGABYTES}. */
public record Oplog(Mongo mongo) {
  public static final int MEGABYTES = 8;
  private static final int NOISE_BYTES = 64 * 1024;

  public BsonTimestamp newest() {
    return entry(-1);
  }

  /** Writes to an uncaptured database until the oplog has dropped the entry at this time. */
  public void rollPast(BsonTimestamp time) {
    MongoCollection<Document> noise =
        mongo.client().getDatabase("uncaptured").getCollection("noise");
    Random random = new Random(1);
    byte[] bytes = new byte[NOISE_BYTES];
    // One small write for each look, so that a running capture job is never left behind.
    new Waiter()
        .awaitClosely(
            "the oplog to roll",
            () -> {
              random.nextBytes(bytes);
              noise.insertOne(new Document("noise", Base64.getEncoder().encodeToString(bytes)));
              assertThat(entry(1)).isGreaterThan(time);
            });
  }

  private BsonTimestamp entry(int direction) {
    return mongo
        .client()
        .getDatabase("local")
        .getCollection("oplog.rs", BsonDocument.class)
        .find()
        .sort(new Document("$natural", direction))
        .first()
        .getTimestamp("ts");
  }
}
