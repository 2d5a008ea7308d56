package io.millrace.capture.topics;

import static java.util.stream.Collectors.joining;

import io.millrace.capture.Attempt;
import io.millrace.capture.mongo.Catalog;
import io.millrace.capture.topics.Lineage.Doubt;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.control.ControlTopic;
import io.millrace.schemas.control.Entries;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.mask.Mask;
import io.millrace.schemas.pipeline.SourceSettings;
import io.millrace.schemas.pipeline.Transform;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * Holds back each collection that could be a masked one under a new name. Only the oplog tells of a
 * move to another database, so after a stretch that capture has not seen, only the user can say.
 */
public final class Doubts {
  private final Attempt attempt;
  private final ControlTopic control;
  private final List<Transform> rules;
  private final SourceSettings source;

  public Doubts(Attempt attempt) {
    this.attempt = attempt;
    control = attempt.control();
    rules = attempt.pipeline().transforms();
    source = attempt.pipeline().source();
  }

  /**
   * Puts each collection that is new in doubt, if a masked one has vanished.
   *
   * @param gone the names of collections that were dropped or renamed before they could be listed
   */
  void raise(List<Catalog.Entry> collections, List<Namespace> gone) {
    List<Namespace> vanished = vanished(collections);
    if (vanished.isEmpty()) {
      return;
    }
    Doubt doubt = new Doubt(UUID.randomUUID().toString().substring(0, 8), vanished);
    Set<String> known = new HashSet<>(control.all(Masks.UUIDS).values());
    known.addAll(control.all(Lineage.ENTRIES).keySet());
    Map<Object, Lineage> changes = new HashMap<>();
    for (Catalog.Entry entry : collections) {
      if (!known.contains(Masks.uuidOf(entry)) && isOpen(doubt, entry.namespace())) {
        changes.put(Masks.uuidOf(entry), Lineage.of(doubt));
        changes.put(
            entry.namespace(), Lineage.of(control, entry.namespace()).and(Lineage.of(doubt)));
      }
    }
    gone.stream()
        .filter(name -> source.selection().includes(name) && isOpen(doubt, name))
        .forEach(name -> changes.put(name, Lineage.of(control, name).and(Lineage.of(doubt))));
    control.putAll(Lineage.ENTRIES, changes);
  }

  /** Ends each doubt that the file now settles, and asks for what was held back meanwhile. */
  public void settle(List<Catalog.Entry> collections) {
    Map<String, Namespace> names = new HashMap<>();
    collections.forEach(entry -> names.put(Masks.uuidOf(entry), entry.namespace()));
    Map<String, Lineage> changes = new HashMap<>();
    Map<Namespace, String> requests = new HashMap<>();
    control
        .all(Lineage.ENTRIES)
        .forEach(
            (key, lineage) -> {
              Optional<Namespace> name =
                  Lineage.nameIn(key).or(() -> Optional.ofNullable(names.get(key)));
              Lineage left =
                  lineage.without(
                      doubt ->
                          source.acceptedUnmasked().contains(doubt.id())
                              || name.filter(it -> !isOpen(doubt, it)).isPresent());
              if (!left.equals(lineage)) {
                changes.put(key, left);
                name.filter(source.selection()::includes)
                    .ifPresent(it -> requests.put(it, UUID.randomUUID().toString()));
              }
            });
    control.putAll(Entries.REQUESTS, requests);
    control.putAll(Lineage.ENTRIES, changes);
  }

  /** For each selected collection that waits, why, and how to decide. */
  public Map<Namespace, String> explain() {
    Map<Namespace, String> waiting = new TreeMap<>();
    control
        .all(Lineage.ENTRIES)
        .forEach(
            (key, lineage) ->
                Lineage.nameIn(key)
                    .filter(name -> lineage.doubts() != null && source.selection().includes(name))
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
    return !doubt.isCoveredBy(rules, Lineage.of(control, name).namesUnder(name));
  }

  /** The names with rules of each masked collection that is not known to be among these. */
  private List<Namespace> vanished(List<Catalog.Entry> collections) {
    Map<Namespace, String> present = new HashMap<>();
    collections.forEach(entry -> present.put(entry.namespace(), Masks.uuidOf(entry)));
    Set<String> uuids = new HashSet<>(present.values());
    Map<String, String> known = control.all(Masks.UUIDS);
    Set<Namespace> gone = new TreeSet<>();
    known.forEach(
        (name, uuid) -> {
          if (!uuids.contains(uuid)) {
            gone.add(Namespace.parse(name));
          }
        });
    // Where the UUID is not on record, as in format 1, only its lineage can vouch for it.
    Stream.concat(
            control.all(Entries.TOPICS).values().stream()
                .filter(it -> !it.masking().isEmpty())
                .map(TopicEntry::namespace),
            TopicKeeper.unrecorded(attempt).stream())
        .filter(name -> !known.containsKey(name.toString()))
        .filter(name -> Lineage.of(control, String.valueOf(present.get(name))).equals(Lineage.NONE))
        .forEach(gone::add);
    return gone.stream()
        .flatMap(
            name -> {
              Lineage lineage = Lineage.of(control, name);
              return Stream.concat(
                  lineage.namesUnder(name).stream(),
                  lineage.openDoubts().stream().flatMap(it -> it.vanished().stream()));
            })
        .filter(name -> !Mask.of(rules, List.of(name)).isEmpty())
        .distinct()
        .toList();
  }
}
