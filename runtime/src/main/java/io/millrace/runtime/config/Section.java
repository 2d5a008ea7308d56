package io.millrace.runtime.config;

import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** A mapping whose keys are all known and given once, in any letter case. */
final class Section {
  private final Value whole;
  private final Keys keys;
  private final Map<String, Value> values = new LinkedHashMap<>();

  Section(Value whole, Keys keys) {
    this.whole = whole;
    this.keys = keys;
    whole
        .entries()
        .forEach(
            (typed, value) -> {
              String key = typed.toLowerCase(Locale.ROOT);
              if (!keys.names().contains(key)) {
                throw value.errorAtLine(keys.explainUnknown(key));
              }
              Value first = values.put(key, value);
              if (first != null) {
                throw value.repeats(first);
              }
            });
  }

  Optional<Value> find(String key) {
    if (!keys.names().contains(key)) {
      throw new IllegalArgumentException(key + " is not listed in Keys." + keys);
    }
    return Optional.ofNullable(values.get(key));
  }

  /** Finds a key that has two spellings. */
  Optional<Value> find(String key, String alias) {
    Optional<Value> other = find(alias);
    if (find(key).isPresent() && other.isPresent()) {
      throw other.get().error("is another name for " + key + ". Keep one of them.");
    }
    return find(key).or(() -> other);
  }

  Value require(String key, String example) {
    return find(key)
        .orElseThrow(() -> error("needs %s, as in '%s: %s'.".formatted(key, key, example)));
  }

  /** The section under a key; an empty one if the key is absent. */
  Section section(String key, Keys keys) {
    return new Section(find(key).orElseGet(() -> whole.absent(key)), keys);
  }

  int integer(String key, int fallback, int min, int max) {
    return find(key).map(value -> (int) value.number(min, max)).orElse(fallback);
  }

  PipelineFileException error(String problem) {
    return whole.error(problem);
  }

  int line() {
    return whole.line();
  }
}
