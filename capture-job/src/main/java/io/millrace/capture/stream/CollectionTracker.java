package io.millrace.capture.stream;

import static java.util.Objects.requireNonNull;

import io.millrace.capture.change.ChangeBatch;
import io.millrace.capture.change.CommittedProgress;
import io.millrace.capture.mask.MaskResolver;
import io.millrace.capture.mongo.CollectionInfo;
import io.millrace.capture.resync.ResyncRules;
import io.millrace.capture.resync.ResyncScheduler;
import io.millrace.capture.topics.TopicProvisioner;
import io.millrace.runtime.config.Selection;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.control.ResyncProgress;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.retry.Timer;
import io.millrace.schemas.names.Namespace;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The collections that the stream follows. It gives each a topic when it first appears, and books a
 * resync for whatever the stream cannot tell as changes of documents. For the stream's thread.
 */
public final class CollectionTracker {
  private static final Logger LOG = LoggerFactory.getLogger(CollectionTracker.class);

  private final Selection selection;
  private final ControlTopic control;
  private final TopicProvisioner provisioner;
  private final MaskResolver masks;
  private final ResyncScheduler resyncs;
  private final StreamMonitor monitor;
  private final ShardKeys shardKeys;
  private final Map<Namespace, TopicEntry> topics = new HashMap<>();
  private final Map<String, Integer> whole = new HashMap<>();
  private final Map<String, String> requests = new HashMap<>();
  private final Timer requestsPeriod = Timer.expired(Duration.ofMillis(500));

  private final Timer refusedPeriod = Timer.start(Duration.ofSeconds(10));

  /** Names whose next event is of another collection, which masking has yet to learn of. */
  private final Set<Namespace> replaced = new HashSet<>();

  public CollectionTracker(
      Selection selection,
      ControlTopic control,
      TopicProvisioner provisioner,
      MaskResolver masks,
      ResyncScheduler resyncs,
      StreamMonitor monitor) {
    this.selection = selection;
    this.control = control;
    this.provisioner = provisioner;
    this.masks = masks;
    this.resyncs = resyncs;
    this.monitor = monitor;
    shardKeys = new ShardKeys(control.refresh());
  }

  /** Follows every selected collection that has a topic, and takes up the resyncs that are owed. */
  void start(CommittedProgress committed, ChangeBatch batch) {
    whole.putAll(committed.whole());
    requests.putAll(committed.answers());
    Set<Namespace> skipped = committed.skipped();
    for (TopicEntry topic : control.topics().writable(selection)) {
      if (ResyncRules.wasAdded(topic.namespace(), committed.position(), skipped)) {
        resyncs.start(topic, "it was added to the pipeline file");
      } else {
        ResyncRules.unfinished(topic, committed.position()).ifPresent(it -> resume(topic, it));
      }
      follow(topic, batch);
    }
    LOG.info("Streaming the changes of {} collection(s)", topics.size());
  }

  TopicEntry topic(Namespace namespace) {
    return requireNonNull(topics.get(namespace));
  }

  /** Events of documents by collection, for the selected ones that have a topic or can get one. */
  Map<Namespace, PendingChanges> group(List<StreamEvent> events, ChangeBatch batch) {
    Map<Namespace, List<StreamEvent>> groups = new LinkedHashMap<>();
    for (StreamEvent event : events) {
      groups.computeIfAbsent(event.namespace(), unused -> new ArrayList<>()).add(event);
    }
    groups.keySet().removeIf(name -> !topics.containsKey(name) && !selection.includes(name));
    ensureTopics(groups.keySet(), batch);
    groups.keySet().retainAll(topics.keySet());
    groups.keySet().stream().filter(replaced::remove).forEach(masks::current);
    Map<Namespace, PendingChanges> pending = new LinkedHashMap<>();
    groups.forEach(
        (name, group) ->
            pending.put(name, PendingChanges.of(group, shardKeys.learn(name, group, batch))));
    return pending;
  }

  /** Takes an event that is not of a document, such as a drop or a rename. */
  void lifecycle(StreamEvent event, ChangeBatch batch) {
    Namespace namespace = event.namespace();
    boolean renamed = event.type() == StreamEvent.Type.RENAME;
    if (renamed) {
      Namespace to = event.to();
      masks.renamed(namespace, to, event.clusterTime());
      if (selection.includes(to) && hasTopic(to, batch)) {
        // Its records name the rules that they are written under.
        if (!topic(to).masking().equals(masks.fingerprint(to))) {
          topics.putAll(provisioner.ensure(List.of(to), false));
        }
        replace(to, namespace + " was renamed to it", batch);
      } else if (masks.isMasked(to)) {
        masks.resolveAll(true);
      }
    }
    if ((renamed || event.type() == StreamEvent.Type.DROP) && topics.containsKey(namespace)) {
      replace(namespace, renamed ? "it was renamed away" : "it was dropped", batch);
    }
  }

  /** Tells that the stream has had every event up to a cluster time. */
  void streamed(long clusterTime) {
    masks.streamed(clusterTime);
  }

  /** Tells that the stream has missed the events up to a cluster time. */
  void skipped(long clusterTime) {
    masks.followUnseen(clusterTime);
  }

  void resyncAll(List<CollectionInfo> existing, ChangeBatch batch) {
    ensureTopics(existing.stream().map(CollectionInfo::namespace).toList(), batch);
    topics.values().forEach(topic -> resyncs.start(topic, "the change stream could not go on"));
  }

  void readRequests(ChangeBatch batch) {
    if (!requestsPeriod.resetIfExpired()) {
      return;
    }
    control.refresh();
    if (refusedPeriod.resetIfExpired()) {
      provision(
          control.all(Entries.HOLDS).keySet().stream()
              .map(Namespace::parse)
              .filter(it -> selection.includes(it) && control.topics().isRefused(it))
              .toList(),
          batch);
    }
    for (Map.Entry<String, String> request : control.all(Entries.REQUESTS).entrySet()) {
      Namespace namespace = Namespace.parse(request.getKey());
      String id = request.getValue();
      if (!id.equals(requests.get(request.getKey()))
          && selection.includes(namespace)
          && hasTopic(namespace, batch)) {
        requests.put(request.getKey(), id);
        resyncs.request(topic(namespace), id);
      }
    }
  }

  private void resume(TopicEntry topic, ResyncProgress unfinished) {
    resyncs.resume(topic, unfinished);
    String request = unfinished.newestRequest();
    if (request != null) {
      requests.put(topic.namespace().toString(), request);
    }
  }

  private void replace(Namespace namespace, String reason, ChangeBatch batch) {
    shardKeys.forget(namespace, batch);
    replaced.add(namespace);
    resyncs.start(topic(namespace), reason);
  }

  private boolean hasTopic(Namespace collection, ChangeBatch batch) {
    ensureTopics(List.of(collection), batch);
    return topics.containsKey(collection);
  }

  /** One that Kafka has refused waits for its turn to be tried again. */
  private void ensureTopics(Collection<Namespace> collections, ChangeBatch batch) {
    provision(
        collections.stream()
            .filter(name -> !topics.containsKey(name) && !control.topics().isRefused(name))
            .toList(),
        batch);
  }

  private void provision(List<Namespace> met, ChangeBatch batch) {
    if (!met.isEmpty()) {
      met.forEach(masks::current);
      for (TopicEntry topic : provisioner.ensure(met, false).values()) {
        LOG.info("Capturing {} to the topic {}", topic.namespace(), topic.topic());
        follow(topic, batch);
      }
    }
  }

  private void follow(TopicEntry topic, ChangeBatch batch) {
    Namespace namespace = topic.namespace();
    topics.put(namespace, topic);
    monitor.follow(namespace, () -> resyncs.owedSinceMillis(namespace));
    if (resyncs.has(namespace)) {
      return;
    }
    boolean incomplete = control.topics().beganPartial(topic) || masks.of(namespace).isEmpty();
    switch (ResyncRules.needOf(topic, whole.get(namespace.toString()), incomplete)) {
      case RESYNC -> resyncs.start(topic, "its topic has a new generation");
      case MARK_WHOLE -> batch.put(Entries.WHOLE, namespace, topic.generation());
      case NOTHING -> {}
    }
  }
}
