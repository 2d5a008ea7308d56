package io.millrace.schemas.types;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The inferred type of a value. Every value may also be null or missing. */
public sealed interface Shape {
  /** The most fields of a collection that get a type, counted at every depth. */
  int MAX_FIELDS = 1000;

  /** The deepest nesting of documents, arrays and maps that gets a type. */
  int MAX_DEPTH = 16;

  /** The longest field name that gets a type. */
  int MAX_NAME_LENGTH = 200;

  /**
   * A value with no parts.
   *
   * @param subtype of {@link Kind#BINARY}, and otherwise 0
   */
  record Scalar(Kind kind, int subtype) implements Shape {
    public Scalar(Kind kind) {
      this(kind, 0);
    }
  }

  /** Named fields, in the order they were first seen. A collection's root leaves out _id. */
  record Document(Map<String, Shape> fields) implements Shape {
    public static final Document EMPTY = new Document(Map.of());
  }

  /** An array. */
  record ArrayOf(Shape element) implements Shape {}

  /** A document whose keys are data. */
  record MapOf(Shape value) implements Shape {}

  /** The dotted paths that both have, at which they have different types. */
  default List<String> differences(Shape other) {
    return differences("", this, other).toList();
  }

  private static Stream<String> differences(String path, Shape one, Shape other) {
    if (one instanceof Document first && other instanceof Document second) {
      return first.fields().entrySet().stream()
          .flatMap(
              it ->
                  differences(
                      path.isEmpty() ? it.getKey() : path + "." + it.getKey(),
                      it.getValue(),
                      second.fields().getOrDefault(it.getKey(), it.getValue())));
    }
    if (one instanceof ArrayOf first && other instanceof ArrayOf second) {
      return differences(path, first.element(), second.element());
    }
    if (one instanceof MapOf first && other instanceof MapOf second) {
      return differences(path + ".*", first.value(), second.value());
    }
    return one.equals(other) ? Stream.empty() : Stream.of(path);
  }

  /** How many arrays are nested directly in each other here. */
  default int arrayDepth() {
    return this instanceof ArrayOf array ? 1 + array.element().arrayDepth() : 0;
  }

  default int fieldCount() {
    if (this instanceof Document document) {
      return document.fields().values().stream().mapToInt(field -> 1 + field.fieldCount()).sum();
    }
    if (this instanceof ArrayOf array) {
      return array.element().fieldCount();
    }
    return this instanceof MapOf map ? map.value().fieldCount() : 0;
  }
}
