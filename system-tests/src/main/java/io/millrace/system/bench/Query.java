package io.millrace.system.bench;

import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What an analyst asks of the orders. None reads {@code channel}, which the updates change. */
enum Query {
  COUNT("SELECT count() FROM {table}"),
  STATUS("SELECT {status} AS s, sum({total}) FROM {table} GROUP BY s ORDER BY s"),
  NESTED("SELECT {city} AS c, count() FROM {table} GROUP BY c ORDER BY c"),
  ARRAY("SELECT sum({quantity}), max({price}) FROM {table} ARRAY JOIN {items}"),
  FILTER(
      "SELECT _id, {status}, {total}, {created_at}, {city}, {note} FROM {table} WHERE {customer} = 'customer-4242' ORDER BY _id"),
  DAY(
      "SELECT sum({total}) FROM {table} WHERE {created_at} >= '2024-01-03' AND {created_at} < '2024-01-04'"),
  ID(
      "SELECT _id, {customer}, {status}, {total}, {created_at}, {city}, {note} FROM {table} WHERE _id = '%s'"
          .formatted(Orders.id(4_242))),
  TOP("SELECT _id, {customer}, {total} AS t FROM {table} ORDER BY t DESC, _id LIMIT 10");

  private static final Pattern PLACEHOLDER = Pattern.compile("\\{(\\w+)}");

  private final String template;

  Query(String template) {
    this.template = template;
  }

  /** The query, for a table that spells some fields otherwise than by their names. */
  String sql(Map<String, String> spellings) {
    return PLACEHOLDER
        .matcher(template)
        .replaceAll(
            it -> Matcher.quoteReplacement(spellings.getOrDefault(it.group(1), it.group(1))));
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
