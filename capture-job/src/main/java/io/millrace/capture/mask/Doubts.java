package io.millrace.capture.mask;

import static java.util.stream.Collectors.joining;

import io.millrace.capture.mask.Lineage.Doubt;
import io.millrace.capture.mongo.CollectionInfo;
import io.millrace.runtime.config.Selection;
import io.millrace.runtime.config.Transform;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.schemas.names.Namespace;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * Decides which collections are held back because they could be a masked one under a new name. Only
 * the oplog tells of a move to another database, so after a stretch that capture has not seen, only
 * the user can say.
 *
 * @param recorded every lineage, by collection name or UUID
 */
public record Doubts(List<Transform> rules, Selection selection, Map<String, Lineage> recorded) {
  /** The lineages that change, and the selected collections that were held back by them. */
  record Settlement(Map<String, Lineage> changes, Set<Namespace> released) {}

  public static Doubts read(ControlTopic control, List<Transform> rules, Selection selection) {
    return new Doubts(rules, selection, control.all(Lineage.ENTRIES));
  }

  /**
   * The names with rules of each masked collection that is not known to be among these.
   *
   * @param uuids by collection, as last recorded
   * @param maybeMasked the collections whose topics are masked, or are not on record
   */
  List<Namespace> vanished(
      List<CollectionInfo> collections,
      Map<String, String> uuids,
      Collection<Namespace> maybeMasked) {
    Map<Namespace, String> present = new HashMap<>();
    collections.forEach(it -> present.put(it.namespace(), Lineage.uuidOf(it)));
    Set<String> presentUuids = new HashSet<>(present.values());
    Set<Namespace> gone = new TreeSet<>();
    uuids.forEach(
        (name, uuid) -> {
          if (!presentUuids.contains(uuid)) {
            gone.add(Namespace.parse(name));
          }
        });
    // Where the UUID is not on record, as in format 1, only its lineage can vouch for it.
    maybeMasked.stream()
        .filter(name -> !uuids.containsKey(name.toString()))
        .filter(name -> lineages().of(String.valueOf(present.get(name))).equals(Lineage.NONE))
        .forEach(gone::add);
    return gone.stream()
        .flatMap(
            name -> {
              Lineage lineage = lineages().of(name);
              return Stream.concat(
                  lineage.namesUnder(name).stream(),
                  lineage.openDoubts().stream().flatMap(it -> it.vanished().stream()));
            })
        .filter(lineages()::hasRules)
        .distinct()
        .toList();
  }

  /**
   * The lineages that change when each collection that is new is put in doubt.
   *
   * @param gone the names of collections that were dropped or renamed before they could be listed
   */
  Map<String, Lineage> raised(
      Doubt doubt,
      List<CollectionInfo> collections,
      Collection<String> knownUuids,
      List<Namespace> gone) {
    Set<String> known = new HashSet<>(knownUuids);
    known.addAll(recorded.keySet());
    Map<String, Lineage> changes = new HashMap<>();
    for (CollectionInfo collection : collections) {
      if (!known.contains(Lineage.uuidOf(collection)) && isOpen(doubt, collection.namespace())) {
        lineages().extend(Lineage.uuidOf(collection), Lineage.of(doubt), changes);
        lineages().extend(collection.namespace(), Lineage.of(doubt), changes);
      }
    }
    gone.stream()
        .filter(name -> selection.includes(name) && isOpen(doubt, name))
        .forEach(name -> lineages().extend(name, Lineage.of(doubt), changes));
    return changes;
  }

  /** Ends each doubt that the file's rules now cover, or whose id it accepts. */
  Settlement settled(List<CollectionInfo> collections, List<String> accepted) {
    Map<String, Namespace> names = new HashMap<>();
    collections.forEach(it -> names.put(Lineage.uuidOf(it), it.namespace()));
    Settlement settlement = new Settlement(new HashMap<>(), new HashSet<>());
    recorded.forEach(
        (key, lineage) -> {
          Optional<Namespace> name =
              Lineage.nameIn(key).or(() -> Optional.ofNullable(names.get(key)));
          Lineage left =
              lineage.without(
                  doubt ->
                      accepted.contains(doubt.id())
                          || name.filter(it -> !isOpen(doubt, it)).isPresent());
          if (!left.equals(lineage)) {
            settlement.changes.put(key, left);
            name.filter(selection::includes).ifPresent(settlement.released::add);
          }
        });
    return settlement;
  }

  /** For each selected collection that waits, why, and how to decide. */
  public Map<Namespace, String> explain() {
    Map<Namespace, String> waiting = new TreeMap<>();
    recorded.forEach(
        (key, lineage) ->
            Lineage.nameIn(key)
                .filter(name -> lineage.doubts() != null && selection.includes(name))
                .ifPresent(name -> waiting.put(name, explain(name, lineage.openDoubts()))));
    return waiting;
  }

  private static String explain(Namespace name, List<Doubt> doubts) {
    return ("%s waits, because it may be the masked collection %s under a new name: capture could not follow renames for a time."
            + " If it is, give it the same transform: rules. If it needs no more than it has, add 'accept-unmasked: %s' under source:. Then restart capture.")
        .formatted(
            name,
            doubts.stream()
                .flatMap(it -> it.vanished().stream())
                .distinct()
                .map(Namespace::toString)
                .collect(joining(" or ")),
            doubts.stream().map(Doubt::id).collect(joining(",")));
  }

  private boolean isOpen(Doubt doubt, Namespace name) {
    return !doubt.isCoveredBy(rules, lineages().of(name).namesUnder(name));
  }

  private Lineages lineages() {
    return new Lineages(rules, key -> Optional.ofNullable(recorded.get(key)));
  }
}
