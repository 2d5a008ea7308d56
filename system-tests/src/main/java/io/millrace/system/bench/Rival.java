package io.millrace.system.bench;

import java.util.Locale;
import java.util.Map;

/** A table of the orders that Millrace's view is compared with. */
enum Rival {
  /** Typed by hand, in one part, and never updated. */
  LIMIT,
  /** The baseline's flat table. */
  FINAL,
  /** One JSON column, as PeerDB makes it. */
  JSON;

  /** An order, in the types of {@link #LIMIT}. */
  static final String ORDER =
      """
      _id String, number Int64, customer String, status LowCardinality(String),
      channel LowCardinality(String), note LowCardinality(String), total Decimal(18, 2), gift Bool,
      created_at DateTime64(3, 'UTC'), tags Array(LowCardinality(String)),
      address Tuple(street String, city LowCardinality(String), country LowCardinality(String)),
      items Array(Tuple(sku String, quantity Int32, price Float64))""";

  private static final String SCALARS =
      "number, customer, status, channel, note, total, gift, created_at, tags";

  /** How a table with MongoDB's own nesting is queried. */
  static Map<String, String> nested(String table) {
    return Map.of(
        "table", table,
        "city", "address.city",
        "items", "items AS item",
        "quantity", "item.quantity",
        "price", "item.price");
  }

  String table() {
    return Rig.DATABASE + "." + this + "_orders";
  }

  String definition(String table) {
    return "CREATE TABLE "
        + table
        + switch (this) {
          case LIMIT ->
              " (%s, INDEX day created_at TYPE minmax) ENGINE = MergeTree".formatted(ORDER);
          case FINAL ->
              """
              (_id String, number Int64, customer String, status String, channel String, note String,
               total Decimal(18, 2), gift Bool, created_at DateTime64(3, 'UTC'), tags Array(String),
               street String, city String, country String,
               skus Array(String), quantities Array(Int32), prices Array(Float64))
              ENGINE = ReplacingMergeTree""";
          case JSON ->
              "(_id String, doc JSON, deleted UInt8, version Int64) ENGINE = ReplacingMergeTree(version)";
        }
        + " ORDER BY _id";
  }

  /** Inserts the rows of a table of {@link #ORDER}s. */
  String insert(String orders) {
    String columns =
        switch (this) {
          case LIMIT -> "_id, " + SCALARS + ", address, items";
          case FINAL ->
              "_id, "
                  + SCALARS
                  + ", address.street, address.city, address.country, items.sku, items.quantity, items.price";
          case JSON ->
              "_id, formatRowNoNewline('JSONEachRow', %s, address, items), 0, toUnixTimestamp64Milli(now64())"
                  .formatted(SCALARS);
        };
    return "INSERT INTO %s SELECT %s FROM %s".formatted(table(), columns, orders);
  }

  /** What stands in each place of a {@link Query}. */
  Map<String, String> spellings() {
    return switch (this) {
      case LIMIT -> nested(table());
      case FINAL ->
          Map.of("table", table() + " FINAL", "items", "quantities AS quantity, prices AS price");
      case JSON ->
          Map.of(
              "table",
              "(SELECT _id, doc.status.:String AS status, doc.note.:String AS note, doc.customer.:String AS customer, doc.address.city.:String AS city, toDecimal64(doc.total::Float64 + 0.001, 2) AS total, doc.created_at::DateTime64(3, 'UTC') AS created_at, doc.items[].quantity::Array(Int32) AS quantities, doc.items[].price::Array(Float64) AS prices FROM %s FINAL WHERE deleted = 0)"
                  .formatted(table()),
              "items",
              "quantities AS quantity, prices AS price");
    };
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
