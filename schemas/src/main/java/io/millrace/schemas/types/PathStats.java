package io.millrace.schemas.types;

import io.millrace.schemas.binary.BsonCursor;
import java.util.LinkedHashMap;
import java.util.Map;
import org.bson.BsonType;
import org.jspecify.annotations.Nullable;

/** What a sample holds at one path: how often each type of value came, and what was inside. */
final class PathStats {
  /** Bounds a sample's memory, whatever its keys. Later keys share one entry. */
  private static final int MAX_KEYS_AT_A_PATH = 2 * Shape.MAX_FIELDS;

  private static final int MAX_PATHS = 100 * Shape.MAX_FIELDS;

  /** A type of value: a scalar's kind, or else a document or an array. */
  record ValueType(BsonType container, @Nullable Kind kind) {
    static final ValueType DOCUMENT = new ValueType(BsonType.DOCUMENT, null);
    static final ValueType ARRAY = new ValueType(BsonType.ARRAY, null);
  }

  /** Counts the paths of one sample. */
  static final class Paths {
    private int count;
  }

  final Map<ValueType, Integer> types = new LinkedHashMap<>();
  final Map<String, PathStats> fields = new LinkedHashMap<>();
  @Nullable PathStats elements;
  private @Nullable PathStats otherKeys;
  int occurrences;
  int keyOccurrences;

  void add(BsonCursor value, int depth, Paths paths) {
    occurrences++;
    Kind kind = Kind.at(value);
    if (kind != null) {
      types.merge(new ValueType(BsonType.NULL, kind), 1, Integer::sum);
    } else if (value.type() == BsonType.DOCUMENT && depth < Shape.MAX_DEPTH) {
      addDocument(value.enter(), depth, paths);
    } else if (value.type() == BsonType.ARRAY && depth < Shape.MAX_DEPTH) {
      types.merge(ValueType.ARRAY, 1, Integer::sum);
      for (BsonCursor element = value.enter(); element.next(); ) {
        elements().add(element, depth + 1, paths);
      }
    }
  }

  void addDocument(BsonCursor field, int depth, Paths paths) {
    types.merge(ValueType.DOCUMENT, 1, Integer::sum);
    while (field.next()) {
      keyOccurrences++;
      field(field.name(), paths).add(field, depth + 1, paths);
    }
  }

  int documents() {
    return types.getOrDefault(ValueType.DOCUMENT, 0);
  }

  /** The values under all keys taken together, as a map has them. */
  PathStats values() {
    PathStats all = new PathStats();
    Paths paths = new Paths();
    fields.values().forEach(field -> all.merge(field, paths));
    if (otherKeys != null) {
      all.merge(otherKeys, paths);
    }
    return all;
  }

  private void merge(PathStats other, Paths paths) {
    occurrences += other.occurrences;
    keyOccurrences += other.keyOccurrences;
    other.types.forEach((type, count) -> types.merge(type, count, Integer::sum));
    other.fields.forEach((name, stats) -> field(name, paths).merge(stats, paths));
    if (other.elements != null) {
      elements().merge(other.elements, paths);
    }
  }

  private PathStats elements() {
    if (elements == null) {
      elements = new PathStats();
    }
    return elements;
  }

  private PathStats field(String name, Paths paths) {
    PathStats known = fields.get(name);
    if (known != null) {
      return known;
    }
    if (fields.size() < MAX_KEYS_AT_A_PATH && paths.count++ < MAX_PATHS) {
      return fields.computeIfAbsent(name, unused -> new PathStats());
    }
    if (otherKeys == null) {
      otherKeys = new PathStats();
    }
    return otherKeys;
  }
}
