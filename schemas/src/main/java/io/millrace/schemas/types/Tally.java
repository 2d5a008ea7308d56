package io.millrace.schemas.types;

import io.millrace.schemas.binary.BsonCursor;
import java.util.LinkedHashMap;
import java.util.Map;
import org.bson.BsonType;
import org.jspecify.annotations.Nullable;

/** What a sample holds at one path: how often each sort of value came, and what was inside. */
final class Tally {
  /** Bounds a sample's memory, whatever its keys. Later keys share one tally. */
  private static final int MAX_KEYS_AT_A_PATH = 2 * Shape.MAX_FIELDS;

  private static final int MAX_PATHS = 100 * Shape.MAX_FIELDS;

  /** A sort of value: a scalar's kind, or else a document or an array. */
  record Sort(BsonType container, @Nullable Kind kind) {
    static final Sort DOCUMENT = new Sort(BsonType.DOCUMENT, null);
    static final Sort ARRAY = new Sort(BsonType.ARRAY, null);
  }

  /** Counts the paths of one sample. */
  static final class Paths {
    private int count;
  }

  final Map<Sort, Integer> sorts = new LinkedHashMap<>();
  final Map<String, Tally> fields = new LinkedHashMap<>();
  @Nullable Tally elements;
  private @Nullable Tally otherKeys;
  int occurrences;
  int keyOccurrences;

  void add(BsonCursor value, int depth, Paths paths) {
    occurrences++;
    Kind kind = Kind.at(value);
    if (kind != null) {
      sorts.merge(new Sort(BsonType.NULL, kind), 1, Integer::sum);
    } else if (value.type() == BsonType.DOCUMENT && depth < Shape.MAX_DEPTH) {
      addDocument(value.enter(), depth, paths);
    } else if (value.type() == BsonType.ARRAY && depth < Shape.MAX_DEPTH) {
      sorts.merge(Sort.ARRAY, 1, Integer::sum);
      for (BsonCursor element = value.enter(); element.next(); ) {
        elements().add(element, depth + 1, paths);
      }
    }
  }

  void addDocument(BsonCursor field, int depth, Paths paths) {
    sorts.merge(Sort.DOCUMENT, 1, Integer::sum);
    while (field.next()) {
      keyOccurrences++;
      field(field.name(), paths).add(field, depth + 1, paths);
    }
  }

  int documents() {
    return sorts.getOrDefault(Sort.DOCUMENT, 0);
  }

  /** The values under all keys taken together, as a map has them. */
  Tally values() {
    Tally all = new Tally();
    Paths paths = new Paths();
    fields.values().forEach(field -> all.merge(field, paths));
    if (otherKeys != null) {
      all.merge(otherKeys, paths);
    }
    return all;
  }

  private void merge(Tally other, Paths paths) {
    occurrences += other.occurrences;
    keyOccurrences += other.keyOccurrences;
    other.sorts.forEach((sort, count) -> sorts.merge(sort, count, Integer::sum));
    other.fields.forEach((name, tally) -> field(name, paths).merge(tally, paths));
    if (other.elements != null) {
      elements().merge(other.elements, paths);
    }
  }

  private Tally elements() {
    if (elements == null) {
      elements = new Tally();
    }
    return elements;
  }

  private Tally field(String name, Paths paths) {
    Tally known = fields.get(name);
    if (known != null) {
      return known;
    }
    if (fields.size() < MAX_KEYS_AT_A_PATH && paths.count++ < MAX_PATHS) {
      return fields.computeIfAbsent(name, unused -> new Tally());
    }
    if (otherKeys == null) {
      otherKeys = new Tally();
    }
    return otherKeys;
  }
}
