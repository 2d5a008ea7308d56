package io.millrace.system.baseline;

import com.fasterxml.jackson.databind.JsonNode;
import java.math.BigDecimal;
import java.sql.PreparedStatement;
import java.sql.SQLException;

/** An order as a row of the baseline's table. Public, so that Flink needs no Kryo for it. */
public record OrderRow(
    String id,
    long number,
    String customer,
    String status,
    String channel,
    String note,
    BigDecimal total,
    boolean gift,
    long createdAtMillis,
    String[] tags,
    String street,
    String city,
    String country,
    String[] skus,
    int[] quantities,
    double[] prices) {

  static final String INSERT =
      "INSERT INTO orders (_id, number, customer, status, channel, note, total, gift, created_at,"
          + " tags, street, city, country, skus, quantities, prices)"
          + " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";

  /** From the connector's legacy Extended JSON. */
  static OrderRow of(JsonNode order) {
    JsonNode tagList = order.get("tags");
    String[] tags = new String[tagList.size()];
    for (int i = 0; i < tags.length; i++) {
      tags[i] = tagList.get(i).asText();
    }
    JsonNode items = order.get("items");
    String[] skus = new String[items.size()];
    int[] quantities = new int[skus.length];
    double[] prices = new double[skus.length];
    for (int i = 0; i < skus.length; i++) {
      skus[i] = items.get(i).get("sku").asText();
      quantities[i] = items.get(i).get("quantity").asInt();
      prices[i] = items.get(i).get("price").asDouble();
    }
    JsonNode address = order.get("address");
    return new OrderRow(
        order.get("_id").get("$oid").asText(),
        order.get("number").get("$numberLong").asLong(),
        order.get("customer").asText(),
        order.get("status").asText(),
        order.get("channel").asText(),
        order.get("note").asText(),
        new BigDecimal(order.get("total").get("$numberDecimal").asText()),
        order.get("gift").asBoolean(),
        order.get("created_at").get("$date").asLong(),
        tags,
        address.get("street").asText(),
        address.get("city").asText(),
        address.get("country").asText(),
        skus,
        quantities,
        prices);
  }

  void bind(PreparedStatement statement) throws SQLException {
    statement.setString(1, id);
    statement.setLong(2, number);
    statement.setString(3, customer);
    statement.setString(4, status);
    statement.setString(5, channel);
    statement.setString(6, note);
    statement.setBigDecimal(7, total);
    statement.setBoolean(8, gift);
    statement.setBigDecimal(9, BigDecimal.valueOf(createdAtMillis, 3));
    statement.setObject(10, tags);
    statement.setString(11, street);
    statement.setString(12, city);
    statement.setString(13, country);
    statement.setObject(14, skus);
    statement.setObject(15, quantities);
    statement.setObject(16, prices);
  }
}
