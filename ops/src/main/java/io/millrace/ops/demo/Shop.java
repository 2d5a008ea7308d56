package io.millrace.ops.demo;

import static com.mongodb.client.model.Filters.eq;
import static com.mongodb.client.model.Updates.combine;
import static com.mongodb.client.model.Updates.inc;
import static com.mongodb.client.model.Updates.set;

import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Accumulators;
import com.mongodb.client.model.Aggregates;
import com.mongodb.client.model.ChangeStreamPreAndPostImagesOptions;
import com.mongodb.client.model.CreateCollectionOptions;
import java.math.BigDecimal;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.bson.Document;
import org.bson.conversions.Bson;
import org.bson.types.ObjectId;

/** The demo's application: a shop that writes to MongoDB and knows nothing of Millrace. */
final class Shop {
  static final String DATABASE = "shop";
  static final List<String> COLLECTIONS = List.of("customers", "products", "orders");

  private static final Clock CLOCK = Clock.systemUTC();

  private static final int CUSTOMERS = 2_000;
  private static final int ORDERS = 20_000;
  private static final List<String> CITIES =
      List.of("Berlin", "São Paulo", "Shanghai", "Lagos", "Toronto", "Zürich");
  private static final List<String> WOODS = List.of("Oak", "Ash", "Birch", "Walnut", "Pine");
  private static final List<String> THINGS = List.of("chair", "desk", "shelf", "lamp", "tray");
  private static final List<String> STATUSES = List.of("new", "paid", "shipped", "delivered");

  /** Every update raises a document's revision, so these two numbers follow every write. */
  record Totals(long documents, long revisions) {}

  private final MongoDatabase database;
  private final Random random = new Random(1);
  private final List<Document> products = new ArrayList<>();
  private final List<ObjectId> orderIds = new ArrayList<>();
  private boolean couponsLaunched;
  private int inserts;
  private int updates;
  private int deletes;

  Shop(MongoDatabase database) {
    this.database = database;
  }

  void fill() {
    products.addAll(fill("products", WOODS.size() * THINGS.size(), this::product));
    fill("customers", CUSTOMERS, this::customer);
    fill(
        "orders", ORDERS, i -> order(CLOCK.instant().minus(Duration.ofMinutes(i)), pick(STATUSES)));
  }

  /** Makes one insert, update or delete. */
  void trade() {
    int dice = random.nextInt(10);
    if (dice < 4) {
      collection("orders").insertOne(order(CLOCK.instant(), "new"));
      inserts++;
    } else if (dice < 7) {
      update("orders", pick(orderIds), set("status", pick(STATUSES)));
    } else if (dice < 8) {
      update("customers", random.nextInt(CUSTOMERS), set("address.city", pick(CITIES)));
    } else if (dice < 9) {
      update("products", pick(products).getString("_id"), inc("stock", -1));
    } else {
      collection("orders").deleteOne(eq(orderIds.remove(random.nextInt(orderIds.size()))));
      deletes++;
    }
  }

  /** From now on, new orders have a field that no earlier one has. */
  void launchCoupons() {
    couponsLaunched = true;
  }

  String tradeSoFar() {
    return "%,d inserts, %,d updates, %,d deletes".formatted(inserts, updates, deletes);
  }

  Totals totals(String name) {
    Bson sums =
        Aggregates.group(
            null, Accumulators.sum("documents", 1L), Accumulators.sum("revisions", "$revision"));
    Document total = Objects.requireNonNull(collection(name).aggregate(List.of(sums)).first());
    return new Totals(total.getLong("documents"), total.getInteger("revisions"));
  }

  private List<Document> fill(String name, int count, IntFunction<Document> maker) {
    database.createCollection(
        name,
        new CreateCollectionOptions()
            .changeStreamPreAndPostImagesOptions(new ChangeStreamPreAndPostImagesOptions(true)));
    List<Document> documents = IntStream.range(0, count).mapToObj(maker).toList();
    collection(name).insertMany(documents);
    return documents;
  }

  private void update(String name, Object id, Bson change) {
    collection(name).updateOne(eq(id), combine(change, inc("revision", 1)));
    updates++;
  }

  private Document product(int number) {
    return document("sku-" + number)
        .append("name", WOODS.get(number % WOODS.size()) + " " + THINGS.get(number / WOODS.size()))
        .append("price", BigDecimal.valueOf(random.nextInt(900, 30_000), 2))
        .append("stock", 10_000);
  }

  private Document customer(int number) {
    return document(number)
        .append("email", "customer" + number + "@example.com")
        .append(
            "address", new Document("city", pick(CITIES)).append("street", number + " Mill Lane"));
  }

  private Document order(Instant createdAt, String status) {
    List<Document> items = new ArrayList<>();
    BigDecimal total = BigDecimal.ZERO;
    for (int left = random.nextInt(1, 4); left > 0; left--) {
      Document product = pick(products);
      int quantity = random.nextInt(1, 4);
      BigDecimal price = product.get("price", BigDecimal.class);
      items.add(
          new Document("name", product.getString("name"))
              .append("quantity", quantity)
              .append("price", price));
      total = total.add(price.multiply(BigDecimal.valueOf(quantity)));
    }
    ObjectId id = new ObjectId();
    orderIds.add(id);
    Document order =
        document(id)
            .append("customer_id", random.nextInt(CUSTOMERS))
            .append("status", status)
            .append("created_at", createdAt)
            .append("items", items)
            .append("total", total);
    return couponsLaunched ? order.append("coupon", pick(List.of("SPRING", "WELCOME"))) : order;
  }

  private static Document document(Object id) {
    return new Document("_id", id).append("revision", 1);
  }

  private MongoCollection<Document> collection(String name) {
    return database.getCollection(name);
  }

  private <T> T pick(List<T> options) {
    return options.get(random.nextInt(options.size()));
  }
}
