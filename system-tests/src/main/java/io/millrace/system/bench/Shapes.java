package io.millrace.system.bench;

import com.mongodb.WriteConcern;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Updates;
import java.nio.file.Path;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BooleanSupplier;
import java.util.function.LongFunction;
import java.util.stream.LongStream;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonInt64;
import org.bson.BsonObjectId;
import org.bson.BsonString;
import org.bson.Document;
import org.bson.conversions.Bson;

/**
 * Other documents, collections and tables than the orders': a snapshot of each, a backlog of
 * updates and deletes all over it, and {@code verify}, which also checks the result.
 */
final class Shapes {
  private static final String COLLECTION = "shaped";
  private static final String TABLE = Rig.DATABASE + "." + COLLECTION;
  private static final String IMAGES = "changeStreamPreAndPostImages: {enabled: true}";
  private static final int BATCH_BYTES = 4 << 20;

  /**
   * One case. Each document has a {@code number}.
   *
   * @param divisor it has one document for this many orders
   * @param options of the collection
   * @param route an option of the route
   */
  private record Shape(
      String name,
      int divisor,
      LongFunction<BsonDocument> document,
      String options,
      String route) {}

  private static final List<Shape> SHAPES =
      List.of(
          new Shape("100 bytes", 1, n -> fields(n, 2, 14), IMAGES, ""),
          new Shape("100 KB", 250, n -> fields(n, 10, 10_000), IMAGES, ""),
          new Shape("500 fields", 25, n -> fields(n, 500, 8), IMAGES, ""),
          new Shape("order-by", 1, Orders::order, IMAGES, "order-by: [status, customer]"),
          new Shape(
              "clustered, no images",
              2,
              Orders::order,
              "clusteredIndex: {key: {_id: 1}, unique: true}",
              ""));

  private final Rig rig;
  private final int orders;
  private final Results results;

  Shapes(Rig rig, int orders, Results results) {
    this.rig = rig;
    this.orders = orders;
    this.results = results;
  }

  void run() {
    SHAPES.forEach(this::measure);
    rig.mongo().collection(COLLECTION).drop();
  }

  private void measure(Shape shape) {
    rig.clear();
    System.err.println("Timing shapes: " + shape.name);
    long documents = Math.max(200, orders / shape.divisor);
    MongoCollection<BsonDocument> collection = fill(shape, documents);
    Path file = rig.pipeline(COLLECTION, List.of(), shape.route);
    note(shape, "snapshot", untilInserted(file, documents, () -> true));

    Bson some = Document.parse("{number: {$mod: [10, 3]}}");
    long updated = collection.updateMany(some, Updates.set("status", "shipped")).getModifiedCount();
    long deleted =
        collection.deleteMany(Document.parse("{number: {$mod: [100, 7]}}")).getDeletedCount();
    rig.mongo().settle();
    String left = "SELECT count() FROM " + TABLE;
    MongoDatabase database = rig.mongo().database(Rig.DATABASE);
    boolean looksUp = !shape.options.equals(IMAGES);
    database.runCommand(
        Document.parse(looksUp ? "{profile: 1, slowms: 0, sampleRate: 0.05}" : "{profile: 0}"));
    note(
        shape,
        "changes",
        untilInserted(
            file, updated + deleted, () -> rig.clickHouse().number(left) == documents - deleted));

    database.runCommand(Document.parse("{profile: 0, slowms: 100, sampleRate: 1}"));
    if (looksUp) {
      noteLookUps(shape, database);
    }
    if (!shape.route.isEmpty()) {
      noteMoves(shape);
    }
    Stopwatch watch = Stopwatch.readingMongo(rig);
    try (Program verify = rig.programs().millrace("shapes", "verify", file)) {
      note(shape, "verify", watch.untilExit(verify, List.of(), documents - deleted));
    }
  }

  /** Runs the pipeline until ClickHouse has had this many rows, and the table is right. */
  private Timing untilInserted(Path file, long rows, BooleanSupplier right) {
    long before = rig.clickHouse().insertedRows();
    Stopwatch watch = Stopwatch.readingMongo(rig);
    try (Program job = rig.programs().millrace("shapes", "run", file)) {
      return watch.untilArrived(
          List.of(job),
          rows,
          () -> {
            long inserted = rig.clickHouse().insertedRows() - before;
            return inserted >= rows && right.getAsBoolean() ? rows : Math.min(inserted, rows - 1);
          });
    }
  }

  private MongoCollection<BsonDocument> fill(Shape shape, long documents) {
    MongoCollection<BsonDocument> collection =
        rig.mongo()
            .collection(COLLECTION)
            .withDocumentClass(BsonDocument.class)
            .withWriteConcern(WriteConcern.W1);
    collection.drop();
    rig.mongo()
        .database(Rig.DATABASE)
        .runCommand(Document.parse("{create: '%s', %s}".formatted(COLLECTION, shape.options)));
    long batch = BATCH_BYTES / (500L * shape.divisor);
    LongStream.rangeClosed(0, (documents - 1) / batch)
        .parallel()
        .forEach(
            i ->
                collection.insertMany(
                    LongStream.range(i * batch, Math.min(documents, (i + 1) * batch))
                        .mapToObj(shape.document)
                        .toList()));
    rig.mongo().settle();
    return collection;
  }

  /** Every other field is a number, and the rest are random letters. */
  private static BsonDocument fields(long number, int count, int averageBytes) {
    SplittableRandom random = new SplittableRandom(number);
    BsonDocument document =
        new BsonDocument("_id", new BsonObjectId(Orders.id(number)))
            .append("number", new BsonInt64(number))
            .append("status", new BsonString("new"));
    for (int field = 0; field < count; field++) {
      document.append(
          "f" + field,
          field % 2 == 0
              ? new BsonInt32(random.nextInt(1_000_000))
              : new BsonString(
                  new String(
                      random.ints(2L * averageBytes, 'a', 'z').toArray(), 0, 2 * averageBytes)));
    }
    return document;
  }

  /** By a sample of MongoDB's profile. */
  private void noteLookUps(Shape shape, MongoDatabase database) {
    long examined = 0;
    long found = 0;
    for (Document query :
        database
            .getCollection("system.profile")
            .find(Document.parse("{op: 'query', ns: '" + TABLE + "'}"))) {
      examined += query.get("docsExamined", (Number) 0).longValue();
      found += query.get("nreturned", (Number) 0).longValue();
    }
    database.getCollection("system.profile").drop();
    results.note(
        Work.SHAPES,
        Results.format(
            "%s, look-ups: %,d documents examined for %,d found", shape.name, examined, found));
  }

  private void noteMoves(Shape shape) {
    rig.clickHouse().execute("SYSTEM FLUSH LOGS");
    long[] queries =
        rig.clickHouse()
            .numbers(
                "SELECT count(), max(read_rows), max(query_duration_ms) FROM system.query_log WHERE type = 'QueryFinish' AND query LIKE '%_millrace_next%'")
            .get(0);
    results.note(
        Work.SHAPES,
        Results.format(
            "%s, finding moved rows: %d queries, of at most %,d rows read and %,d ms",
            shape.name, queries[0], queries[1], queries[2]));
  }

  private void note(Shape shape, String step, Timing timing) {
    results.note(Work.SHAPES, shape.name + ", " + step + ": " + timing.summary());
  }
}
