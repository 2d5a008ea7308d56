package io.millrace.system.bench;

import com.mongodb.client.MongoCollection;
import com.mongodb.client.model.Filters;
import com.mongodb.client.model.Updates;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import org.bson.BsonTimestamp;
import org.bson.Document;
import org.bson.conversions.Bson;
import org.bson.types.Decimal128;
import org.jspecify.annotations.Nullable;

/**
 * The one collection that all contenders read, and its backlogs. Filling it makes the backlog of
 * inserts. A note in MongoDB says what is there, so that a kept folder's data is used again.
 */
final class Dataset {
  static final String COLLECTION = "orders";

  /** Three orders in ten. */
  private static final Bson UPDATED =
      Document.parse("{$expr: {$lt: [{$mod: ['$number', 10]}, 3]}}");

  /** Room for an order's insert twice over. The oplog takes only what is written to it. */
  private static final int OPLOG_BYTES_PER_ORDER = 1_500;

  private static final int MIN_OPLOG_MEGABYTES = 990;

  /**
   * Records to read, and what a table must hold after them.
   *
   * @param fromMillis where the change stream starts; empty for a snapshot
   */
  record Input(OptionalLong fromMillis, Digest expected) {}

  private final Mongo mongo;
  private final int documents;
  private final MongoCollection<Document> notes;
  private @Nullable Digest whole;

  Dataset(Mongo mongo, int documents) {
    this.mongo = mongo;
    this.documents = documents;
    this.notes = mongo.database(Rig.DATABASE + "_notes").getCollection("backlog");
  }

  Input snapshot() {
    if (note().isEmpty()) {
      fill();
    }
    return new Input(OptionalLong.empty(), whole());
  }

  Input inserts() {
    long from = reusable(Work.INSERTS).orElseGet(this::fill);
    return new Input(OptionalLong.of(from), whole());
  }

  /** No order is updated twice, so the rows of a new table count the updates that have arrived. */
  Input updates() {
    long from = reusable(Work.UPDATES).orElseGet(this::update);
    return new Input(OptionalLong.of(from), Digest.of(mongo.collection(COLLECTION).find(UPDATED)));
  }

  /** Reading it also warms MongoDB's cache, for the first contender as for the rest. */
  private Digest whole() {
    if (whole == null) {
      whole = Digest.of(mongo.collection(COLLECTION).find());
    }
    return whole;
  }

  private long fill() {
    System.err.printf("Inserting %,d orders%n", documents);
    double megabytes = Math.max(MIN_OPLOG_MEGABYTES, documents / 1e6 * OPLOG_BYTES_PER_ORDER);
    mongo.admin(new Document("replSetResizeOplog", 1).append("size", megabytes));
    notes.drop();
    mongo.recreate(COLLECTION);
    return backlog(Work.INSERTS, () -> mongo.fill(COLLECTION, documents));
  }

  private long update() {
    if (note().isEmpty()) {
      fill();
    }
    System.err.println("Updating three orders in ten");
    Bson change =
        Updates.combine(Updates.set("status", "shipped"), Updates.inc("total", new Decimal128(1)));
    return backlog(
        Work.UPDATES,
        () -> {
          mongo.collection(COLLECTION).updateMany(UPDATED, change);
          mongo.settle();
        });
  }

  private long backlog(Work work, Runnable write) {
    whole = null;
    // A stream starts at a whole second, which no earlier write may share.
    long from = (oplogSecond(-1) + 1) * 1000;
    Pause.millis(from + 1000 - System.currentTimeMillis());
    write.run();
    notes.deleteMany(new Document());
    notes.insertOne(
        new Document("documents", documents).append("work", work.name()).append("from", from));
    return from;
  }

  /**
   * A backlog must still be in the oplog, and be the last thing there: the server would hold a
   * stream's last batch back while it scanned later writes.
   */
  private OptionalLong reusable(Work work) {
    Optional<Long> from =
        note()
            .filter(note -> note.getString("work").equals(work.name()))
            .map(note -> note.getLong("from"));
    if (from.isEmpty() || oplogSecond(1) * 1000 >= from.get()) {
      return OptionalLong.empty();
    }
    Bson ours = Filters.regex("ns", "^" + Rig.DATABASE);
    boolean last = oplogEntry(-1, ours).getString("ns").equals(notes.getNamespace().getFullName());
    return last ? OptionalLong.of(from.get()) : OptionalLong.empty();
  }

  private Optional<Document> note() {
    return Optional.ofNullable(notes.find(Filters.eq("documents", documents)).first());
  }

  private long oplogSecond(int direction) {
    return oplogEntry(direction, new Document()).get("ts", BsonTimestamp.class).getTime();
  }

  private Document oplogEntry(int direction, Bson filter) {
    return Objects.requireNonNull(
        mongo
            .database("local")
            .getCollection("oplog.rs")
            .find(filter)
            .sort(new Document("$natural", direction))
            .first());
  }
}
