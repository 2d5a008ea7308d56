package io.millrace.schemas.pipeline;

import java.util.List;

/** A YAML node that knows its line. Scalars stay text: {@code 007} and {@code no} are as typed. */
sealed interface Yaml {
  int line();

  record Scalar(int line, String text) implements Yaml {}

  record Sequence(int line, List<Yaml> items) implements Yaml {}

  record Mapping(int line, List<Entry> entries) implements Yaml {}

  record Entry(int line, String key, Yaml value) {}

  /** Whether nothing was written, as after a section's name whose keys are all commented out. */
  default boolean isBlank() {
    return this instanceof Scalar scalar && scalar.text().isEmpty();
  }
}
