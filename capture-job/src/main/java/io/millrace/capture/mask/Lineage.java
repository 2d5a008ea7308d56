package io.millrace.capture.mask;

import io.millrace.capture.mongo.CollectionInfo;
import io.millrace.runtime.config.Transform;
import io.millrace.runtime.control.Entries;
import io.millrace.schemas.names.Namespace;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What decides a collection's masking beside its present name. This is a stored format.
 *
 * @param names the names with rules that it has had
 * @param doubts absent if there are none
 */
public record Lineage(List<Namespace> names, @Nullable List<Doubt> doubts) {
  /** By collection name or UUID. */
  public static final Entries<Lineage> ENTRIES = new Entries<>("lineage", Lineage.class);

  static final Lineage NONE = new Lineage(List.of(), null);

  /**
   * Masked collections that vanished while capture could not follow renames. A collection that
   * appeared in that time may be any of them.
   *
   * @param id what a user gives as {@code source.accept-unmasked}
   */
  public record Doubt(String id, List<Namespace> vanished) {

    /** Whether the rules of these names keep out all that those of the vanished ones do. */
    boolean isCoveredBy(List<Transform> rules, List<Namespace> names) {
      List<Namespace> all = Stream.concat(names.stream(), vanished.stream()).toList();
      return Mask.of(rules, names).fingerprint().equals(Mask.of(rules, all).fingerprint());
    }
  }

  static Lineage of(Doubt doubt) {
    return new Lineage(List.of(), List.of(doubt));
  }

  /** A full name has a dot, and a UUID has none. */
  static Optional<Namespace> nameIn(String key) {
    return key.contains(".") ? Optional.of(Namespace.parse(key)) : Optional.empty();
  }

  static String uuidOf(CollectionInfo collection) {
    return String.valueOf(collection.uuid());
  }

  List<Doubt> openDoubts() {
    return doubts == null ? List.of() : doubts;
  }

  /** The names whose rules apply to the collection while it has the given one. */
  List<Namespace> namesUnder(Namespace name) {
    return Stream.concat(Stream.of(name), names.stream()).toList();
  }

  Lineage and(Lineage other) {
    return new Lineage(
        Stream.concat(names.stream(), other.names.stream()).distinct().toList(),
        orAbsent(Stream.concat(openDoubts().stream(), other.openDoubts().stream()).distinct()));
  }

  Lineage without(Predicate<Doubt> settled) {
    return new Lineage(names, orAbsent(openDoubts().stream().filter(settled.negate())));
  }

  private static @Nullable List<Doubt> orAbsent(Stream<Doubt> doubts) {
    List<Doubt> all = doubts.toList();
    return all.isEmpty() ? null : all;
  }
}
