package io.millrace.runtime.config;

import java.util.List;
import java.util.Optional;

/** Reads one rule of {@code transform:}. A rule that would protect nothing is an error. */
final class TransformReader {
  private TransformReader() {}

  static Transform read(Section rule) {
    NamePattern source = rule.require("source-table", "app_db.users").fullNamePattern();
    List<String> include = fields(rule, "include");
    List<String> exclude = fields(rule, "exclude");
    List<String> hash = fields(rule, "hash");
    if (include.isEmpty() && exclude.isEmpty() && hash.isEmpty()) {
      throw rule.error("has a rule that does nothing. Add include, exclude or hash, or remove it.");
    }
    return new Transform(
        source, include, exclude, hash, hashKey(rule, !hash.isEmpty()).orElse(null));
  }

  private static Optional<Secret> hashKey(Section rule, boolean hashes) {
    if (!hashes) {
      Optional<Value> stray = rule.find("hash.key");
      if (stray.isPresent()) {
        throw stray.get().error("has no fields to hash. List them under hash, or remove the key.");
      }
      return Optional.empty();
    }
    Value key = rule.require("hash.key", "${HASH_KEY}");
    if (key.verbatim().isBlank()) {
      throw key.error("is empty, so the hashes could be guessed. Make one: openssl rand -hex 32");
    }
    return Optional.of(key.secret());
  }

  private static List<String> fields(Section rule, String key) {
    return rule.find(key).map(TransformReader::fields).orElse(List.of());
  }

  private static List<String> fields(Value value) {
    List<String> fields = value.list(Commas::everywhere);
    for (String field : fields) {
      if (field.equals("_id") || field.startsWith("_id.")) {
        throw value.error(
            "names _id, which is every row's key and is always kept whole. Remove it.");
      }
      if (field.contains("*") || field.contains("[]")) {
        throw value.error(
            "takes no wildcards. Name each field by its dotted path, as in cards.number; a path"
                + " reaches through arrays.");
      }
    }
    return fields;
  }
}
