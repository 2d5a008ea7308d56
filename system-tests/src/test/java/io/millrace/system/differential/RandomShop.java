package io.millrace.system.differential;

import static java.util.stream.Collectors.joining;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Seeded orders and customers, as untidy as real ones, and questions about them. */
final class RandomShop {
  static final int CUSTOMERS = 120;

  /** The same thing for MongoDB and for SQL. */
  private record Term(String mongo, String sql) {}

  private final Random random;
  private final String orders;

  RandomShop(long seed) {
    random = new Random(seed);
    orders = "orders" + seed;
  }

  String orders() {
    return orders;
  }

  static String customer(int id) {
    return "{_id: %d, tier: 't%d'}".formatted(id, id % 4);
  }

  String order(int id) {
    List<String> fields = new ArrayList<>(List.of("_id: " + id));
    Map<String, Supplier<String>> values = new LinkedHashMap<>();
    values.put("status", () -> pick(word("s"), word("s"), word("s"), "''"));
    values.put(
        "n", () -> pick(whole(50), whole(50) + ".25", "NumberLong(" + whole(50) + ")", "''"));
    values.put("price", () -> pick(decimal(100_000, 2), decimal(100_000, 2), whole(900)));
    values.put("rate", () -> decimal(2000, 4));
    values.put("tax", () -> decimal(3, 9));
    values.put(
        "at", () -> "ISODate('2025-0%d-1%sT12:00:00Z')".formatted(1 + random.nextInt(9), whole(9)));
    values.put("tags", () -> pick(list(() -> word("t")), list(() -> word("t")), word("t")));
    values.put(
        "ship", () -> pick("{city: %s, km: %s}".formatted(word("c"), whole(99)), "{km: 1}", "[]"));
    values.put("items", () -> pick(list(this::item), list(this::item), list(this::item), item()));
    values.put("customer", () -> whole(CUSTOMERS + 10) + pick("", ".0"));
    values.forEach(
        (name, value) -> {
          int roll = random.nextInt(10);
          if (roll > 0) {
            fields.add(name + ": " + (roll == 1 ? "null" : value.get()));
          }
        });
    return "{" + String.join(", ", fields) + "}";
  }

  Question question() {
    Term filter = filter(2);
    // The placeholder [] reads as no sub-document, where MongoDB's paths would give [] again.
    String stages =
        "{$set: {ship: {$cond: [{$isArray: '$ship'}, null, '$ship']}}}, {$match: "
            + filter.mongo
            + "}, ";
    String from = "<" + orders + "> AS o";
    List<Term> keys =
        new ArrayList<>(
            List.of(
                field("status"), field("ship.city"), new Term("{$month: '$at'}", "toMonth(at)")));
    List<Term> numbers =
        new ArrayList<>(
            List.of(
                field("price"),
                field("ship.km"),
                new Term("'$_id'", "o._id"),
                new Term(
                    "{$multiply: ['$price', '$rate', '$tax', {$subtract: [1, '$tax']}]}",
                    "price * rate * tax * (1 - tax)"),
                new Term("{$divide: ['$price', {$add: ['$rate', 1]}]}", "price / (rate + 1)"),
                new Term("{$sum: '$items.qty'}", "arraySum(items.qty)")));
    switch (random.nextInt(4)) {
      case 0 -> {
        stages += "{$unwind: '$tags'}, ";
        from += " ARRAY JOIN tags AS tag";
        keys.add(0, new Term("'$tags'", "tag"));
      }
      case 1 -> {
        stages += "{$unwind: '$items'}, ";
        from += " ARRAY JOIN items AS item";
        keys.add(0, new Term("'$items.sku'", "item.sku"));
        numbers.set(
            numbers.size() - 1,
            new Term(
                "{$multiply: ['$items.qty', '$items.each', '$rate']}",
                "item.qty * item.each * rate"));
      }
      case 2 -> {
        stages +=
            "{$lookup: {from: 'customers', localField: 'customer', foreignField: '_id', as: 'c'}}, {$unwind: '$c'}, ";
        from += " JOIN <customers> AS c ON o.customer = c._id";
        keys.add(0, new Term("'$c.tier'", "tier"));
      }
      default -> {}
    }
    Term key = keys.get(Math.max(0, random.nextInt(keys.size() + 1) - 1));
    Term number = numbers.get(random.nextInt(numbers.size()));
    String function = pick("sum", "avg", "min", "max");
    // Over no values, MongoDB's sum is 0 and SQL's is NULL.
    String aggregate =
        (function.equals("sum") ? "ifNull(%s(%s), 0)" : "%s(%s)").formatted(function, number.sql);
    return new Question(
        orders,
        stages
            + "{$group: {_id: %s, k: {$sum: 1}, v: {$%s: %s}, n: {$sum: '$n'}}}"
                .formatted(key.mongo, function, number.mongo),
        "SELECT %s AS k, count(), %s, ifNull(sum(n), 0) FROM %s WHERE %s GROUP BY k"
            .formatted(key.sql, aggregate, from, filter.sql));
  }

  private Term filter(int depth) {
    if (depth > 0 && random.nextBoolean()) {
      Term left = filter(depth - 1);
      Term right = filter(depth - 1);
      String both = pick("and", "or");
      return new Term(
          "{$%s: [%s, %s]}".formatted(both, left.mongo, right.mongo),
          "(%s %s %s)".formatted(left.sql, both, right.sql));
    }
    String day = "2025-0" + (1 + random.nextInt(9)) + "-15";
    String status = word("s");
    String tag = word("t");
    String sku = word("k");
    String missing = pick("status", "price", "at");
    return pick(
        range("n", whole(50)),
        range("price", whole(90_000)),
        range("ship.km", whole(99)),
        range("_id", whole(300)),
        new Term("{at: {$gte: ISODate('" + day + "T00:00:00Z')}}", "at >= '" + day + "'"),
        new Term("{status: " + status + "}", "status = " + status),
        new Term("{status: {$ne: " + status + "}}", "status IS DISTINCT FROM " + status),
        new Term("{" + missing + ": null}", missing + " IS NULL"),
        new Term("{tags: " + tag + "}", "has(o.tags, " + tag + ")"),
        new Term("{'items.sku': " + sku + "}", "has(o.items.sku, " + sku + ")"));
  }

  private Term range(String path, String bound) {
    Term operator = pick(new Term("$lt", "<"), new Term("$gte", ">="), new Term("$eq", "="));
    return new Term(
        "{'%s': {%s: %s}}".formatted(path, operator.mongo, bound),
        "o.%s %s %s".formatted(path, operator.sql, bound));
  }

  private static Term field(String path) {
    return new Term("'$" + path + "'", path);
  }

  private String item() {
    return "{sku: %s, qty: %s, each: %s}".formatted(word("k"), whole(9), decimal(5000, 2));
  }

  private String list(Supplier<String> item) {
    return Stream.generate(item).limit(random.nextInt(4)).collect(joining(", ", "[", "]"));
  }

  private String word(String prefix) {
    return "'" + prefix + random.nextInt(4) + "'";
  }

  private String whole(int bound) {
    return Integer.toString(random.nextInt(bound));
  }

  private String decimal(long bound, int places) {
    return "NumberDecimal('"
        + BigDecimal.valueOf(random.nextLong(bound * (long) Math.pow(10, places)), places)
            .toPlainString()
        + "')";
  }

  @SafeVarargs
  private <T> T pick(T... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
