package io.millrace.schemas.types;

import java.util.Map;

/** The inferred type of a value. Every value may also be null or missing. */
public sealed interface Shape {
  /** The most fields of a collection that get a type, counted at every depth. */
  int MAX_FIELDS = 1000;

  /** The deepest nesting of documents, arrays and maps that gets a type. */
  int MAX_DEPTH = 16;

  /** The longest field name that gets a type. */
  int MAX_NAME_LENGTH = 200;

  /** A value with no parts. */
  record Scalar(Kind kind) implements Shape {}

  /** Named fields, in the order they were first seen. A collection's root leaves out _id. */
  record Document(Map<String, Shape> fields) implements Shape {
    public static final Document EMPTY = new Document(Map.of());
  }

  /** An array. */
  record ArrayOf(Shape element) implements Shape {}

  /** A document whose keys are data. */
  record MapOf(Shape value) implements Shape {}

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
