package io.millrace.capture.mask;

import io.millrace.capture.mongo.CollectionInfo;
import io.millrace.runtime.config.Transform;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.schemas.names.Namespace;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * The rules by which masking follows a collection. It reads the recorded lineages, and returns
 * those that have to change. A key is a collection's full name or its UUID.
 */
record Lineages(List<Transform> rules, Function<String, Optional<Lineage>> recorded) {
  static Lineages on(ControlTopic control, List<Transform> rules) {
    return new Lineages(rules, key -> control.get(Lineage.ENTRIES, key));
  }

  Lineage of(Object nameOrUuid) {
    return recorded.apply(nameOrUuid.toString()).orElse(Lineage.NONE);
  }

  boolean hasRules(Namespace name) {
    return !Mask.of(rules, List.of(name)).isEmpty();
  }

  /** Whether any rule or doubt goes with a name. */
  boolean isMasked(Namespace name) {
    return !passedOnBy(name).equals(Lineage.NONE);
  }

  /** After a rename to {@code heir}, from one of these names. */
  Map<String, Lineage> inherited(Namespace heir, List<Namespace> sources) {
    Map<String, Lineage> changes = new HashMap<>();
    extend(
        heir, sources.stream().map(this::passedOnBy).reduce(Lineage.NONE, Lineage::and), changes);
    return changes;
  }

  /** After each collection's name and UUID have been tied to the same lineage. */
  Map<String, Lineage> tied(Collection<CollectionInfo> collections) {
    Map<String, Lineage> changes = new HashMap<>();
    for (CollectionInfo collection : collections) {
      Lineage lineage = passedOnBy(collection.namespace()).and(of(Lineage.uuidOf(collection)));
      extend(collection.namespace(), lineage, changes);
      extend(Lineage.uuidOf(collection), lineage, changes);
    }
    return changes;
  }

  /** Whether a fingerprint is of today's rules, at some point in the collection's lineage. */
  boolean hasHad(Namespace name, String fingerprint) {
    List<Namespace> names = of(name).namesUnder(name);
    return IntStream.rangeClosed(1, names.size())
        .anyMatch(n -> Mask.of(rules, names.subList(0, n)).fingerprint().equals(fingerprint));
  }

  void extend(Object nameOrUuid, Lineage more, Map<String, Lineage> into) {
    Lineage before = of(nameOrUuid);
    if (!before.and(more).equals(before)) {
      into.put(nameOrUuid.toString(), before.and(more));
    }
  }

  /** The lineage of a collection that has had this name. */
  private Lineage passedOnBy(Namespace name) {
    return hasRules(name) ? of(name).and(new Lineage(List.of(name), null)) : of(name);
  }
}
