package io.millrace.system.soak;

import static com.mongodb.client.model.Filters.and;
import static com.mongodb.client.model.Filters.eq;
import static com.mongodb.client.model.Filters.gte;
import static com.mongodb.client.model.Filters.lt;

import com.mongodb.MongoException;
import com.mongodb.WriteConcern;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.model.Filters;
import com.mongodb.client.model.ReplaceOneModel;
import com.mongodb.client.model.ReplaceOptions;
import com.mongodb.client.model.UpdateOptions;
import io.millrace.system.harness.Source;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.bson.BsonDocument;
import org.bson.conversions.Bson;

/** A seeded sequence of writes. It knows nothing of the faults, and keeps no model. */
final class Workload {
  /** Few, so that the writes to one id are close together and their order matters. */
  private static final int HOT_IDS = 3000;

  /** How many documents a write of single ones goes to. */
  private static final int SPREAD = 10;

  /** Documents of {@code accounts}, with ids below 0, that are often updated and never deleted. */
  static final int LASTING_IDS = 50;

  private static final int BATCH = 250;
  static final int DAYS = 30;
  static final List<String> STATUSES = List.of("new", "paid", "shipped");

  /** In the order in which a field comes to hold them: wider numbers first, and then misfits. */
  private static final List<String> VALUES =
      List.of("3", "NumberLong(5000000000)", "3.5", "null", "'large'", "[3]", "{w: 3}", "true");

  /** The kinds of write, each with its share of 400 steps. */
  enum Step {
    INSERT(20),
    REPLACE(100),
    UPDATE(110),
    UPDATE_MANY(20),
    DELETE(50),
    DELETE_MANY(15),
    TRANSACTION(65),
    NEW_FIELD(7),
    TYPE_CHANGE(10),
    DROP(1),
    RENAME_OVER(1),
    RENAME_AWAY(1);

    private final int share;

    Step(int share) {
      this.share = share;
    }
  }

  private final Shop shop;
  private final Random random;
  private final List<Step> deck = new ArrayList<>();
  private final Map<Step, Integer> acknowledged = new EnumMap<>(Step.class);
  private int unknown;
  private int stamp;
  private int nextId = HOT_IDS;
  private int fields;
  private int typeChanges;

  Workload(Shop shop, long seed) {
    this.shop = shop;
    this.random = new Random(seed);
  }

  /** What the snapshot finds. */
  void fill() {
    shop.all().forEach(source -> source.driver().insertMany(documents(0, HOT_IDS)));
    shop.accounts().driver().insertMany(documents(-LASTING_IDS, 0));
    shop.prices().driver().insertMany(documents(0, BATCH));
  }

  void step() {
    if (deck.isEmpty()) {
      for (Step step : Step.values()) {
        deck.addAll(Collections.nCopies(step.share, step));
      }
      Collections.shuffle(deck, random);
    }
    Step step = deck.remove(deck.size() - 1);
    try {
      write(step, shop.all().get(random.nextInt(shop.all().size())));
      acknowledged.merge(step, 1, Integer::sum);
    } catch (MongoException e) {
      // It may have happened or not. The checker judges by what MongoDB ends up holding.
      unknown++;
    }
  }

  Map<Step, Integer> acknowledged() {
    return acknowledged;
  }

  int unknown() {
    return unknown;
  }

  private void write(Step step, Source source) {
    // A failover can roll back a write that only the primary has, which must then leave no trace.
    MongoCollection<BsonDocument> to =
        source
            .driver()
            .withWriteConcern(random.nextBoolean() ? WriteConcern.W1 : WriteConcern.MAJORITY);
    int id = random.nextInt(HOT_IDS - SPREAD);
    switch (step) {
      case INSERT -> {
        nextId += BATCH;
        to.insertMany(documents(nextId - BATCH, nextId));
      }
      case REPLACE -> to.bulkWrite(replacements(id));
      case UPDATE ->
          to.updateMany(
              Filters.in(
                  "_id",
                  near(id).flatMap(it -> IntStream.of(it, -1 - it % LASTING_IDS)).boxed().toList()),
              set("status: '" + status() + "'"));
      case UPDATE_MANY -> to.updateMany(range(id), set("status: '" + status() + "'"));
      case DELETE -> to.deleteMany(few(id));
      case DELETE_MANY -> to.deleteMany(range(random.nextInt(nextId)));
      case TRANSACTION -> transaction(source, id);
      case NEW_FIELD -> {
        String field = (random.nextBoolean() ? "address.f" : "f") + ++fields;
        to.updateOne(eq(id), set("'" + field + "': 1"), new UpdateOptions().upsert(true));
      }
      case TYPE_CHANGE -> {
        int reached = Math.min(VALUES.size(), 2 + typeChanges++ / 8);
        to.updateMany(range(id), set("size: " + VALUES.get(random.nextInt(reached))));
      }
      case DROP -> shop.carts().driver().drop();
      case RENAME_OVER -> rename(shop.drafts(), shop.carts(), id);
      case RENAME_AWAY -> rename(shop.carts(), shop.archive(), id);
    }
  }

  /**
   * Gives each of some ids five changes with the same cluster time, and writes to a second
   * collection.
   */
  private void transaction(Source source, int id) {
    var first = replacements(id);
    List<BsonDocument> reborn = documents(id, id + SPREAD);
    var entries = replacements(id);
    List<BsonDocument> updates = List.of(set("status: 'paid'"), set("status: 'shipped'"));
    boolean aborts = random.nextInt(10) == 0;
    source.inTransaction(
        session -> {
          source.driver().bulkWrite(session, first);
          updates.forEach(update -> source.driver().updateMany(session, few(id), update));
          source.driver().deleteMany(session, few(id));
          source.driver().insertMany(session, reborn);
          shop.ledger().driver().bulkWrite(session, entries);
          if (aborts) {
            session.abortTransaction();
          }
        });
  }

  private void rename(Source from, Source to, int id) {
    // It may be gone, since an earlier rename.
    from.driver().replaceOne(eq(id), document(id), new ReplaceOptions().upsert(true));
    from.renameTo(to);
  }

  private static IntStream near(int id) {
    return IntStream.range(id, id + SPREAD);
  }

  private static Bson few(int from) {
    return and(gte("_id", from), lt("_id", from + SPREAD));
  }

  private List<ReplaceOneModel<BsonDocument>> replacements(int from) {
    return near(from)
        .mapToObj(
            id -> new ReplaceOneModel<>(eq(id), document(id), new ReplaceOptions().upsert(true)))
        .toList();
  }

  private static Bson range(int from) {
    return and(gte("_id", from), lt("_id", from + BATCH));
  }

  private BsonDocument set(String assignments) {
    return BsonDocument.parse(
        "{$set: {stamp: %d, day: %d, %s}}".formatted(++stamp, random.nextInt(DAYS), assignments));
  }

  private List<BsonDocument> documents(int from, int to) {
    List<BsonDocument> documents = new ArrayList<>();
    for (int id = from; id < to; id++) {
      documents.add(document(id));
    }
    return documents;
  }

  private BsonDocument document(int id) {
    return BsonDocument.parse(
        "{_id: %d, stamp: %d, day: %d, status: '%s', size: 1, address: {city: 'Oslo'}, items: [{qty: %d}]}"
            .formatted(id, ++stamp, random.nextInt(DAYS), status(), random.nextInt(10)));
  }

  private String status() {
    return STATUSES.get(random.nextInt(STATUSES.size()));
  }
}
