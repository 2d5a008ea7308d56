package io.millrace.capture.topics;

import io.millrace.capture.Attempt;
import io.millrace.capture.mongo.Catalog;
import io.millrace.capture.mongo.CatalogEvent;
import io.millrace.capture.mongo.Mongo;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.Patience;
import io.millrace.schemas.Restart;
import io.millrace.schemas.control.ControlTopic;
import io.millrace.schemas.control.Entries;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.mask.Mask;
import io.millrace.schemas.pipeline.Selection;
import io.millrace.schemas.pipeline.Transform;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The masking rules of each collection, which follow it through renames.
 *
 * <p>A collection's lineage is the names with rules that it has had. The stream passes it on at a
 * rename. A scan can meet a renamed collection before the stream does, or after the rename has left
 * the oplog, so lineage is also kept by the collection's UUID. Where even that cannot tell, the
 * collection is in {@link Doubts doubt}, and has no mask. For one thread.
 */
public final class Masks {
  /** By collection: the UUID that it had when its lineage was last worked out. */
  public static final Entries<String> UUIDS = new Entries<>("uuid", String.class);

  private static final long DROP_SECONDS = 5;

  private final Attempt attempt;
  private final List<Transform> rules;
  private final Selection selection;
  private final ControlTopic control;
  private final Mongo mongo;
  private final Map<List<Namespace>, Mask> compiled = new HashMap<>();
  private long lookedUpTo;

  /** {@code position} is a cluster time up to which every rename has been followed. */
  public Masks(Attempt attempt, Mongo mongo, long position) {
    lookedUpTo = position;
    this.attempt = attempt;
    this.mongo = mongo;
    rules = attempt.pipeline().transforms();
    selection = attempt.pipeline().source().selection();
    control = attempt.control();
  }

  /** What {@link #current} gives, for a command that must record nothing. */
  public static Optional<Mask> recorded(
      List<Transform> rules, ControlTopic control, Namespace name, Optional<Catalog.Entry> entry) {
    Lineage lineage =
        Lineage.of(control, name)
            .and(entry.map(it -> Lineage.of(control, uuidOf(it))).orElse(Lineage.NONE));
    return lineage.doubts() == null
        ? Optional.of(Mask.of(rules, lineage.namesUnder(name)))
        : Optional.empty();
  }

  /** The rules for what the stream says of a name. Without any, nothing of it may be written. */
  public Optional<Mask> of(Namespace namespace) {
    Lineage lineage = Lineage.of(control, namespace);
    return lineage.doubts() == null
        ? Optional.of(mask(namespace, lineage.names()))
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
    return mask(namespace, Lineage.of(control, namespace).names()).fingerprint();
  }

  /**
   * Works out the lineage of each selected collection, and of each masked one that is not selected.
   *
   * @param replayed whether a stream is to meet the renames since this began
   */
  public void survey(boolean replayed) {
    if (rules.isEmpty()) {
      return;
    }
    List<Catalog.Entry> collections = tracked(withVisible(mongo.collections(selection)));
    if (replayed && collections.stream().allMatch(this::isKnown)) {
      learn(collections);
    } else {
      lookAhead(collections);
    }
  }

  /** Whether any rule or doubt goes with a name. */
  public boolean isMasked(Namespace namespace) {
    return !passedOnBy(namespace).equals(Lineage.NONE);
  }

  private List<Catalog.Entry> withVisible(List<Catalog.Entry> selected) {
    return Stream.concat(selected.stream(), mongo.visibleCollections().stream())
        .distinct()
        .toList();
  }

  private List<Catalog.Entry> tracked(List<Catalog.Entry> all) {
    return all.stream()
        .filter(it -> selection.includes(it.namespace()) || isMasked(it.namespace()))
        .toList();
  }

  /** Follows the renames up to now, since any of these collections may have come by one. */
  private void lookAhead(List<Catalog.Entry> collections) {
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
    Doubts doubts = new Doubts(attempt);
    // One that is not selected may be one day, or be renamed to a name that is.
    List<Catalog.Entry> all = withVisible(mongo.collections(selection));
    long now = mongo.now();
    List<CatalogEvent> meanwhile =
        CatalogEvent.between(mongo, selection, clusterTime, now)
            .orElseThrow(() -> new Restart("The oplog has rolled again."));
    doubts.raise(all, meanwhile.stream().map(CatalogEvent::namespace).toList());
    follow(meanwhile);
    learn(tracked(all));
    lookedUpTo = now;
  }

  /** Ties each collection's name and UUID to the same lineage, and takes that as all of it. */
  public void learn(Collection<Catalog.Entry> collections) {
    if (rules.isEmpty()) {
      return;
    }
    Map<Object, Lineage> changes = new HashMap<>();
    Map<Namespace, String> uuids = new HashMap<>();
    for (Catalog.Entry entry : collections) {
      Lineage lineage = passedOnBy(entry.namespace()).and(Lineage.of(control, uuidOf(entry)));
      extend(entry.namespace(), lineage, changes);
      extend(uuidOf(entry), lineage, changes);
      if (!isKnown(entry)) {
        uuids.put(entry.namespace(), uuidOf(entry));
      }
    }
    control.putAll(Lineage.ENTRIES, changes);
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
  boolean hasHad(Namespace namespace, String fingerprint) {
    List<Namespace> names = Lineage.of(control, namespace).names();
    return IntStream.rangeClosed(0, names.size())
        .anyMatch(n -> mask(namespace, names.subList(0, n)).fingerprint().equals(fingerprint));
  }

  static String uuidOf(Catalog.Entry entry) {
    return String.valueOf(entry.uuid());
  }

  private boolean isKnown(Catalog.Entry entry) {
    return control.get(UUIDS, entry.namespace()).equals(Optional.of(uuidOf(entry)));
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
    Patience.sleep(2000);
    long until = Math.min(mongo.now(), clusterTime + (DROP_SECONDS << 32));
    List<CatalogEvent> events =
        CatalogEvent.between(mongo, selection, clusterTime, until)
            .orElseThrow(() -> new Restart("The oplog has rolled past a rename."));
    return Stream.concat(
            events.stream().filter(event -> event.to() == null).map(CatalogEvent::namespace),
            control.all(Entries.TOPICS).values().stream()
                .map(TopicEntry::namespace)
                .filter(name -> isMasked(name) && mongo.collection(name).isEmpty()))
        .toList();
  }

  private void inherit(Namespace heir, List<Namespace> sources) {
    Map<Object, Lineage> changes = new HashMap<>();
    extend(
        heir, sources.stream().map(this::passedOnBy).reduce(Lineage.NONE, Lineage::and), changes);
    control.putAll(Lineage.ENTRIES, changes);
  }

  private Mask mask(Namespace namespace, List<Namespace> earlier) {
    return compiled.computeIfAbsent(
        new Lineage(earlier, null).namesUnder(namespace), names -> Mask.of(rules, names));
  }

  /** The lineage of a collection that has had this name. */
  private Lineage passedOnBy(Namespace namespace) {
    Lineage lineage = Lineage.of(control, namespace);
    return Mask.of(rules, List.of(namespace)).isEmpty()
        ? lineage
        : lineage.and(new Lineage(List.of(namespace), null));
  }

  private void extend(Object nameOrUuid, Lineage more, Map<Object, Lineage> into) {
    Lineage before = Lineage.of(control, nameOrUuid);
    if (!before.and(more).equals(before)) {
      into.put(nameOrUuid, before.and(more));
    }
  }
}
