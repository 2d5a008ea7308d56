package io.millrace.system.checker;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.function.Function.identity;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericRecord;
import org.bson.BsonDocument;
import org.jspecify.annotations.Nullable;

/** Judges each kind of copy against MongoDB. It shares no code with the product. */
public final class Checker {
  private Checker() {}

  /**
   * Compares a table with one collection.
   *
   * @param table every column, as RowBinaryWithNamesAndTypes
   */
  public static List<Anomaly> table(String source, List<BsonDocument> documents, byte[] table) {
    return Comparison.anomalies(Map.of(source, documents), Row.readAll(table));
  }

  /** The same for what a table shows under a filter. */
  public static List<Anomaly> filtered(
      String source, List<BsonDocument> documents, Filter filter, byte[] table) {
    return table(source, documents.stream().filter(filter.matches()).toList(), table);
  }

  /**
   * Compares what a subscriber holds with one collection, whose values must be plain JSON ones.
   *
   * @param images the {@code after} of each live key's last event
   */
  public static List<Anomaly> subscriber(
      String source, List<BsonDocument> documents, Collection<GenericRecord> images) {
    List<Row> rows = new ArrayList<>();
    for (GenericRecord image : images) {
      Map<String, Value> cells = cells(image);
      cells.put("_source", value(source));
      rows.add(Row.of(cells));
    }
    return Comparison.anomalies(Map.of(source, documents), rows);
  }

  /** Checks that a history has each change once, and that each document's are in order. */
  public static List<Anomaly> history(List<Change> made, List<Change> recorded) {
    Map<Key, List<Change>> expected = byKey(made);
    Map<Key, List<Change>> found = byKey(recorded);
    found.keySet().forEach(key -> expected.putIfAbsent(key, List.of()));
    return expected.entrySet().stream()
        .flatMap(
            entry ->
                historyOfOne(entry.getValue(), found.getOrDefault(entry.getKey(), List.of()))
                    .stream())
        .toList();
  }

  private static List<Anomaly> historyOfOne(List<Change> made, List<Change> recorded) {
    Map<Change, Long> expected = tally(made);
    Map<Change, Long> found = tally(recorded);
    found.keySet().forEach(change -> expected.putIfAbsent(change, 0L));
    List<Anomaly> anomalies = new ArrayList<>();
    expected.forEach(
        (change, times) -> {
          long seen = found.getOrDefault(change, 0L);
          String description = "%s: made %d, recorded %d".formatted(change, times, seen);
          if (seen < times) {
            anomalies.add(new Anomaly(Anomaly.Kind.LOST, description));
          } else if (seen > times) {
            anomalies.add(
                new Anomaly(
                    times == 0 ? Anomaly.Kind.REVIVED : Anomaly.Kind.DUPLICATE, description));
          }
        });
    if (anomalies.isEmpty() && !made.equals(recorded)) {
      anomalies.add(new Anomaly(Anomaly.Kind.STALE, made.get(0).key() + " is out of order"));
    }
    return anomalies;
  }

  private static Map<Key, List<Change>> byKey(List<Change> changes) {
    Map<Key, List<Change>> byKey = new LinkedHashMap<>();
    changes.forEach(one -> byKey.computeIfAbsent(one.key(), unused -> new ArrayList<>()).add(one));
    return byKey;
  }

  private static Map<Change, Long> tally(List<Change> changes) {
    return changes.stream().collect(groupingBy(identity(), LinkedHashMap::new, counting()));
  }

  private static Map<String, Value> cells(GenericRecord record) {
    Map<String, Value> cells = new LinkedHashMap<>();
    for (Schema.Field field : record.getSchema().getFields()) {
      cells.put(field.name(), value(record.get(field.pos())));
    }
    return cells;
  }

  private static Value value(@Nullable Object datum) {
    if (datum == null) {
      return Value.ABSENT;
    } else if (datum instanceof CharSequence text) {
      return new Value.Bytes(text.toString().getBytes(UTF_8));
    } else if (datum instanceof Double number) {
      return new Value.Real(number);
    } else if (datum instanceof Number number) {
      return new Value.Whole(number.longValue());
    } else if (datum instanceof Boolean flag) {
      return new Value.Flag(flag);
    } else if (datum instanceof List<?> items) {
      return new Value.Items(items.stream().map(Checker::value).toList());
    } else if (datum instanceof GenericRecord record) {
      return new Value.Fields(cells(record));
    }
    throw new IllegalArgumentException("No JSON value should become a " + datum.getClass());
  }
}
