package io.millrace.schemas.types;

import io.millrace.schemas.binary.BsonCursor;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.bson.BsonType;
import org.jspecify.annotations.Nullable;

/**
 * What a sample holds at one path: how often each type of value came, and what was inside. A
 * placeholder says nothing of a field's type, so empty text, an empty container and {@code
 * undefined} are not counted with the others.
 */
final class PathStats {
  /** These stand for any document and any array. */
  static final Shape DOCUMENT = Shape.Document.EMPTY;

  static final Shape ARRAY = new Shape.ArrayOf(DOCUMENT);

  /** Bounds a sample's memory, whatever its keys. Later keys share one entry. */
  private static final int MAX_KEYS_AT_A_PATH = 2 * Shape.MAX_FIELDS;

  private static final int MAX_PATHS = 100 * Shape.MAX_FIELDS;

  /** Counts the paths of one sample. */
  static final class Paths {
    private int count;
  }

  final Map<Shape, Integer> types = new LinkedHashMap<>();
  final Map<String, PathStats> fields = new LinkedHashMap<>();

  /** The type of the first empty text or {@code undefined}. */
  Shape.@Nullable Scalar placeholder;

  private @Nullable PathStats elements;
  private @Nullable PathStats otherKeys;
  int occurrences;
  int keyOccurrences;

  void add(BsonCursor value, int depth, Paths paths) {
    occurrences++;
    Kind kind = Kind.at(value);
    if (kind != null) {
      addScalar(new Shape.Scalar(kind, kind == Kind.BINARY ? value.binarySubtype() : 0), value);
    } else if (value.type() != BsonType.NULL && depth < Shape.MAX_DEPTH && value.enter().next()) {
      if (value.type() == BsonType.DOCUMENT) {
        addDocument(value.enter(), depth, paths);
        return;
      }
      types.merge(ARRAY, 1, Integer::sum);
      for (BsonCursor element = value.enter(); element.next(); ) {
        elements().add(element, depth + 1, paths);
      }
    }
  }

  void addDocument(BsonCursor field, int depth, Paths paths) {
    types.merge(DOCUMENT, 1, Integer::sum);
    while (field.next()) {
      keyOccurrences++;
      field(field.name(), paths).add(field, depth + 1, paths);
    }
  }

  int count(Predicate<Shape> type) {
    return types.entrySet().stream()
        .filter(it -> type.test(it.getKey()))
        .mapToInt(Map.Entry::getValue)
        .sum();
  }

  int total() {
    return count(type -> true);
  }

  int documents() {
    return types.getOrDefault(DOCUMENT, 0);
  }

  int arrays() {
    return types.getOrDefault(ARRAY, 0);
  }

  /** The types, commonest first. Numbers count together, and a tie goes to the first seen. */
  List<Shape> ranked() {
    int numbers = count(PathStats::isNumber);
    return types.keySet().stream()
        .sorted(Comparator.comparingInt(type -> isNumber(type) ? -numbers : -count(type::equals)))
        .toList();
  }

  /** The values under all keys taken together, as a map has them. */
  PathStats values() {
    PathStats all = new PathStats();
    Paths paths = new Paths();
    fields.values().forEach(field -> all.merge(field, true, paths));
    if (otherKeys != null) {
      all.merge(otherKeys, true, paths);
    }
    return all;
  }

  /** What is inside the arrays. */
  PathStats elements() {
    if (elements == null) {
      elements = new PathStats();
    }
    return elements;
  }

  /** The same, if each value that is not an array is taken as an array of one. */
  PathStats asElements() {
    if (arrays() == total()) {
      return elements();
    }
    PathStats all = new PathStats();
    Paths paths = new Paths();
    all.merge(elements(), true, paths);
    all.merge(this, false, paths);
    return all;
  }

  static boolean isNumber(Shape type) {
    return type instanceof Shape.Scalar scalar && scalar.kind().isNumber();
  }

  static boolean isText(Shape type) {
    return type instanceof Shape.Scalar scalar && scalar.kind().isText();
  }

  /** Whether a field of one type shows the values of the other as they are, or very nearly. */
  static boolean areAlike(Shape one, Shape other) {
    if (one instanceof Shape.Scalar first && other instanceof Shape.Scalar second) {
      return first.kind() == second.kind()
          || (isNumber(one) && isNumber(other))
          || (isText(one) && isText(other));
    }
    return !(one instanceof Shape.Scalar || other instanceof Shape.Scalar)
        && (one instanceof Shape.ArrayOf) == (other instanceof Shape.ArrayOf);
  }

  private void addScalar(Shape.Scalar type, BsonCursor value) {
    if (value.type() != BsonType.UNDEFINED && (type.kind() != Kind.STRING || value.int32() > 1)) {
      types.merge(type, 1, Integer::sum);
    } else if (placeholder == null) {
      placeholder = type;
    }
  }

  private void merge(PathStats other, boolean withArrays, Paths paths) {
    occurrences += other.occurrences;
    keyOccurrences += other.keyOccurrences;
    placeholder = placeholder == null ? other.placeholder : placeholder;
    other.types.forEach(
        (type, count) -> {
          if (withArrays || !type.equals(ARRAY)) {
            types.merge(type, count, Integer::sum);
          }
        });
    other.fields.forEach((name, stats) -> field(name, paths).merge(stats, true, paths));
    if (withArrays && other.elements != null) {
      elements().merge(other.elements, true, paths);
    }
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
