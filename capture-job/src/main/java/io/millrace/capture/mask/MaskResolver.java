package io.millrace.capture.mask;

import io.millrace.capture.mongo.CatalogEvent;
import io.millrace.capture.mongo.CollectionInfo;
import io.millrace.capture.mongo.Mongo;
import io.millrace.runtime.config.Selection;
import io.millrace.runtime.config.Transform;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.retry.RestartException;
import io.millrace.runtime.retry.Threads;
import io.millrace.schemas.names.Namespace;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * The masking rules of each collection, which follow it through renames.
 *
 * <p>A collection's lineage is the names with rules that it has had. The stream passes it on at a
 * rename. A scan can meet a renamed collection before the stream does, or after the rename has left
 * the oplog, so lineage is also kept by the collection's UUID. Where even that cannot tell, the
 * collection is in {@link Doubts doubt}, and has no mask. For one thread.
 */
public final class MaskResolver {
  /** By collection: the UUID that it had when its lineage was last worked out. */
  public static final Entries<String> UUIDS = new Entries<>("uuid", String.class);

  private static final long DROP_SECONDS = 5;

  private final Lineages lineages;
  private final List<Transform> rules;
  private final Selection selection;
  private final ControlTopic control;
  private final Mongo mongo;
  private final Map<List<Namespace>, Mask> compiled = new HashMap<>();
  private long lookedUpTo;

  /** {@code position} is a cluster time up to which every rename has been followed. */
  public MaskResolver(
      List<Transform> rules,
      Selection selection,
      ControlTopic control,
      Mongo mongo,
      long position) {
    this.rules = rules;
    this.selection = selection;
    this.control = control;
    this.mongo = mongo;
    lineages = Lineages.on(control, rules);
    lookedUpTo = position;
  }

  /** What {@link #current} gives, for a command that must record nothing. */
  public static Optional<Mask> recorded(
      List<Transform> rules, ControlTopic control, Namespace name, Optional<CollectionInfo> entry) {
    Lineages lineages = Lineages.on(control, rules);
    Lineage lineage =
        lineages
            .of(name)
            .and(entry.map(it -> lineages.of(Lineage.uuidOf(it))).orElse(Lineage.NONE));
    return lineage.doubts() == null
        ? Optional.of(Mask.of(rules, lineage.namesUnder(name)))
        : Optional.empty();
  }

  /** The same, but nothing until a reader has worked out the rules of this very collection. */
  public static Optional<Mask> ifResolved(
      List<Transform> rules, ControlTopic control, Optional<CollectionInfo> collection) {
    return collection
        .filter(it -> rules.isEmpty() || isKnown(control, it))
        .flatMap(it -> recorded(rules, control, it.namespace(), collection));
  }

  /** The rules for what the stream says of a name. Without any, nothing of it may be written. */
  public Optional<Mask> of(Namespace namespace) {
    Lineage lineage = lineages.of(namespace);
    return lineage.doubts() == null
        ? Optional.of(mask(lineage.namesUnder(namespace)))
        : Optional.empty();
  }

  /** The same for what has just been read under a name, whichever collection has it now. */
  public Optional<Mask> current(Namespace namespace) {
    if (!rules.isEmpty() && mongo.collection(namespace).filter(this::isKnown).isEmpty()) {
      // Whatever exists by now is covered by this look, which spares one for each collection.
      lookAhead(mongo.collections(selection));
    }
    return of(namespace);
  }

  /** Names the rules that a collection's records are written under. */
  public String fingerprint(Namespace namespace) {
    return mask(lineages.of(namespace).namesUnder(namespace)).fingerprint();
  }

  /**
   * Works out the lineage of each selected collection, and of each masked one that is not selected.
   *
   * @param replayed whether a stream is to meet the renames since this began
   */
  public void resolveAll(boolean replayed) {
    if (rules.isEmpty()) {
      return;
    }
    List<CollectionInfo> collections = tracked(withVisible(mongo.collections(selection)));
    if (replayed && collections.stream().allMatch(this::isKnown)) {
      learn(collections);
    } else {
      lookAhead(collections);
    }
  }

  /** Whether any rule or doubt goes with a name. */
  public boolean isMasked(Namespace namespace) {
    return lineages.isMasked(namespace);
  }

  private List<CollectionInfo> withVisible(List<CollectionInfo> selected) {
    return Stream.concat(selected.stream(), mongo.visibleCollections().stream())
        .distinct()
        .toList();
  }

  private List<CollectionInfo> tracked(List<CollectionInfo> all) {
    return all.stream()
        .filter(it -> selection.includes(it.namespace()) || isMasked(it.namespace()))
        .toList();
  }

  /** Follows the renames up to now, since any of these collections may have come by one. */
  private void lookAhead(List<CollectionInfo> collections) {
    control.refresh();
    long now = mongo.now();
    Optional<List<CatalogEvent>> events = CatalogEvent.between(mongo, selection, lookedUpTo, now);
    if (events.isEmpty()) {
      followUnseen(now);
      return;
    }
    follow(events.get());
    learn(collections);
    lookedUpTo = now;
  }

  /** Goes on from a cluster time, before which there may have been renames that nobody saw. */
  public void followUnseen(long clusterTime) {
    if (rules.isEmpty()) {
      return;
    }
    control.refresh();

    // One that is not selected may be one day, or be renamed to a name that is.
    List<CollectionInfo> all = withVisible(mongo.collections(selection));
    long now = mongo.now();
    List<CatalogEvent> meanwhile =
        CatalogEvent.between(mongo, selection, clusterTime, now)
            .orElseThrow(() -> new RestartException("The oplog has rolled again."));
    raiseDoubts(all, meanwhile.stream().map(CatalogEvent::namespace).toList());
    follow(meanwhile);
    learn(tracked(all));
    lookedUpTo = now;
  }

  /** Ends each doubt that the file now settles, and asks for what was held back meanwhile. */
  public void settleDoubts(List<CollectionInfo> collections, List<String> accepted) {
    Doubts.Settlement settlement =
        Doubts.read(control, rules, selection).settled(collections, accepted);
    control.topics().requestResyncs(settlement.released());
    control.putAll(Lineage.ENTRIES, settlement.changes());
  }

  private void raiseDoubts(List<CollectionInfo> collections, List<Namespace> gone) {
    Set<Namespace> maybeMasked = new HashSet<>(control.topics().unrecorded());
    control.topics().all().values().stream()
        .filter(topic -> !topic.masking().isEmpty())
        .forEach(topic -> maybeMasked.add(topic.namespace()));
    Doubts doubts = Doubts.read(control, rules, selection);
    Map<String, String> uuids = control.all(UUIDS);
    List<Namespace> vanished = doubts.vanished(collections, uuids, maybeMasked);
    if (!vanished.isEmpty()) {
      var doubt = new Lineage.Doubt(UUID.randomUUID().toString().substring(0, 8), vanished);
      control.putAll(Lineage.ENTRIES, doubts.raised(doubt, collections, uuids.values(), gone));
    }
  }

  /** Ties each collection's name and UUID to the same lineage, and takes that as all of it. */
  public void learn(Collection<CollectionInfo> collections) {
    if (rules.isEmpty()) {
      return;
    }
    Map<Namespace, String> uuids = new HashMap<>();
    collections.stream()
        .filter(it -> !isKnown(it))
        .forEach(it -> uuids.put(it.namespace(), Lineage.uuidOf(it)));
    control.putAll(Lineage.ENTRIES, lineages.tied(collections));
    control.putAll(UUIDS, uuids);
  }

  public void renamed(Namespace from, Namespace to, long clusterTime) {
    if (!rules.isEmpty() && Selection.isCopyOfARename(from)) {
      inherit(to, goneAt(clusterTime));
    }
    inherit(to, List.of(from));
  }

  /** Tells that the stream has met every rename up to a cluster time. */
  public void streamed(long clusterTime) {
    lookedUpTo = Math.max(lookedUpTo, clusterTime);
  }

  /** Whether a fingerprint is of today's rules, at some point in the collection's lineage. */
  public boolean hasHad(Namespace namespace, String fingerprint) {
    return lineages.hasHad(namespace, fingerprint);
  }

  private boolean isKnown(CollectionInfo entry) {
    return isKnown(control, entry);
  }

  private static boolean isKnown(ControlTopic control, CollectionInfo entry) {
    return control.get(UUIDS, entry.namespace()).equals(Optional.of(Lineage.uuidOf(entry)));
  }

  private void follow(List<CatalogEvent> events) {
    for (CatalogEvent event : events) {
      Namespace to = event.to();
      if (to != null) {
        renamed(event.namespace(), to, event.clusterTime());
      }
    }
  }

  /**
   * A rename across databases gives a new UUID, and its event does not name the source. That may be
   * any collection that has gone, or was dropped just then.
   */
  private List<Namespace> goneAt(long clusterTime) {
    // MongoDB drops the source just after it has renamed the copy.
    Threads.sleep(2000);
    long until = Math.min(mongo.now(), clusterTime + (DROP_SECONDS << 32));
    List<CatalogEvent> events =
        CatalogEvent.between(mongo, selection, clusterTime, until)
            .orElseThrow(() -> new RestartException("The oplog has rolled past a rename."));
    return Stream.concat(
            events.stream().filter(event -> event.to() == null).map(CatalogEvent::namespace),
            control.topics().all().keySet().stream()
                .filter(name -> isMasked(name) && mongo.collection(name).isEmpty()))
        .toList();
  }

  private void inherit(Namespace heir, List<Namespace> sources) {
    control.putAll(Lineage.ENTRIES, lineages.inherited(heir, sources));
  }

  private Mask mask(List<Namespace> names) {
    return compiled.computeIfAbsent(names, unused -> Mask.of(rules, names));
  }
}
