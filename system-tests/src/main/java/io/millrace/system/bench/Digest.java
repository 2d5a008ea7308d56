package io.millrace.system.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import org.bson.BsonDocument;
import org.bson.RawBsonDocument;
import org.bson.codecs.BsonDocumentCodec;

/**
 * A count of orders, and the sum of a hash of every value of each. MongoDB's is worked out here and
 * a table's by ClickHouse, so that nothing of Millrace's takes part in checking Millrace.
 */
record Digest(long orders, long hashSum) {
  private static final BsonDocumentCodec CODEC = new BsonDocumentCodec();

  /** How a table spells the nested fields, in the order of {@link #line}. */
  enum Layout {
    NESTED(
        "address.street, address.city, address.country", "items.sku, items.quantity, items.price"),
    FLAT("street, city, country", "skus, quantities, prices");

    private final String address;
    private final String items;

    Layout(String address, String items) {
      this.address = address;
      this.items = items;
    }
  }

  static Digest of(Iterable<RawBsonDocument> documents) {
    MessageDigest md5 = md5();
    long orders = 0;
    long hashSum = 0;
    for (RawBsonDocument document : documents) {
      orders++;
      byte[] line = line(document.decode(CODEC)).getBytes(UTF_8);
      hashSum += ByteBuffer.wrap(md5.digest(line)).getLong();
    }
    return new Digest(orders, hashSum);
  }

  static Digest of(ClickHouse clickHouse, String table, Layout layout) {
    // A NULL anywhere makes the line NULL, which the sum leaves out.
    String query =
        """
        SELECT count(), toInt64(ifNull(sum(halfMD5(concatWithSeparator('|',
          _id, toString(number), customer, status, channel, note, toString(total), toString(gift),
          toString(toUnixTimestamp64Milli(created_at)), arrayStringConcat(tags, ','), %s,
          arrayStringConcat(arrayMap((s, q, p) ->
            concat(s, ':', toString(q), ':', toString(reinterpretAsInt64(p))), %s), ',')))), 0))
        FROM %s"""
            .formatted(layout.address, layout.items, table);
    long[] row = clickHouse.numbers(query).get(0);
    return new Digest(row[0], row[1]);
  }

  /** Fails unless a table's digest equals this one, which is MongoDB's. */
  void requireEqual(String table, Digest found) {
    if (!equals(found)) {
      throw new BenchException(
          found.orders == orders
              ? "%s has the right number of rows, but not MongoDB's values.".formatted(table)
              : "%s has %d rows for %d documents.".formatted(table, found.orders, orders));
    }
  }

  private static String line(BsonDocument order) {
    BsonDocument address = order.getDocument("address");
    return String.join(
        "|",
        order.getObjectId("_id").getValue().toHexString(),
        Long.toString(order.getInt64("number").getValue()),
        text(order, "customer"),
        text(order, "status"),
        text(order, "channel"),
        text(order, "note"),
        order
            .getDecimal128("total")
            .getValue()
            .bigDecimalValue()
            .stripTrailingZeros()
            .toPlainString(),
        Boolean.toString(order.getBoolean("gift").getValue()),
        Long.toString(order.getDateTime("created_at").getValue()),
        order.getArray("tags").stream().map(tag -> tag.asString().getValue()).collect(joining(",")),
        text(address, "street"),
        text(address, "city"),
        text(address, "country"),
        order.getArray("items").stream()
            .map(item -> item(item.asDocument()))
            .collect(joining(",")));
  }

  private static String item(BsonDocument item) {
    long price = Double.doubleToLongBits(item.getDouble("price").getValue());
    return text(item, "sku") + ":" + item.getInt32("quantity").getValue() + ":" + price;
  }

  private static String text(BsonDocument document, String field) {
    return document.getString(field).getValue();
  }

  private static MessageDigest md5() {
    try {
      return MessageDigest.getInstance("MD5");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }
}
