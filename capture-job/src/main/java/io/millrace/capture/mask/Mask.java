package io.millrace.capture.mask;

import io.millrace.runtime.config.Transform;
import io.millrace.schemas.Json;
import io.millrace.schemas.names.Names;
import io.millrace.schemas.names.Namespace;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import org.bson.RawBsonDocument;

/**
 * The rules of {@code transform:} for one collection. Where several apply, the strictest wins: a
 * field is kept only if every {@code include} has it and no {@code exclude} does. Thread-safe.
 */
public final class Mask {
  private final List<MaskPass> passes;
  private final String fingerprint;

  private Mask(List<MaskPass> passes, String fingerprint) {
    this.passes = passes;
    this.fingerprint = fingerprint;
  }

  /** Takes every rule that matches any of the names that a collection has had. */
  public static Mask of(List<Transform> rules, Collection<Namespace> names) {
    SortedMap<String, SortedSet<String>> includes = new TreeMap<>();
    SortedSet<String> excluded = new TreeSet<>();
    SortedMap<String, SortedSet<String>> hashedByKey = new TreeMap<>();
    Map<String, KeyedHash> hashes = new TreeMap<>();
    for (Transform rule : rules) {
      if (names.stream().noneMatch(name -> rule.source().matches(name.toString()))) {
        continue;
      }
      if (!rule.include().isEmpty()) {
        SortedSet<String> included = new TreeSet<>(rule.include());
        includes.put(Json.write(included), included);
      }
      excluded.addAll(rule.exclude());
      if (!rule.hash().isEmpty()) {
        KeyedHash hash = new KeyedHash(Objects.requireNonNull(rule.hashKey()));
        hashes.put(hash.keyTag(), hash);
        hashedByKey.computeIfAbsent(hash.keyTag(), tag -> new TreeSet<>()).addAll(rule.hash());
      }
    }

    List<MaskPass> passes = new ArrayList<>();
    includes.values().forEach(included -> passes.add(MaskPass.including(included)));
    if (!excluded.isEmpty()) {
      passes.add(MaskPass.excluding(excluded));
    }
    hashes.forEach(
        (tag, hash) ->
            passes.add(MaskPass.hashing(Objects.requireNonNull(hashedByKey.get(tag)), hash)));
    String rulesText = Json.write(List.of(includes.values(), excluded, hashedByKey));
    return new Mask(List.copyOf(passes), passes.isEmpty() ? "" : Names.digest(rulesText));
  }

  /** The document as it may leave MongoDB. With no rules, that is the argument itself. */
  public RawBsonDocument apply(RawBsonDocument document) {
    RawBsonDocument masked = document;
    for (MaskPass pass : passes) {
      masked = pass.apply(masked);
    }
    return masked;
  }

  public boolean isEmpty() {
    return passes.isEmpty();
  }

  /**
   * Changes with any field or key, but not with the order of rules, and reveals no key. It is empty
   * for no rules. It is stored, so a release must never change it.
   */
  public String fingerprint() {
    return fingerprint;
  }
}
