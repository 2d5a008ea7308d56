package io.millrace.runtime.control;

import static java.util.stream.Collectors.toSet;

import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.Selection;
import io.millrace.runtime.kafka.KafkaClients;
import io.millrace.runtime.kafka.Offsets;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.kafka.TopicNames;
import io.millrace.schemas.names.Namespace;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;

/** What the control topic says of the collections' topics, as of its last refresh. */
public final class TopicCatalog {
  /** By collection: a generation that its topic has to get past. */
  private static final Entries<Integer> SPENT = new Entries<>("spent", Integer.class);

  private final String pipeline;
  private final ControlTopic control;

  TopicCatalog(String pipeline, ControlTopic control) {
    this.pipeline = pipeline;
    this.control = control;
  }

  /**
   * Until capture has recorded a topic, the control topic may be missing, and a write could make
   * it.
   */
  public boolean hasAny() {
    return control.values(Entries.TOPICS).findAny().isPresent();
  }

  public Optional<TopicEntry> find(Namespace collection) {
    return control.get(Entries.TOPICS, collection);
  }

  public Map<Namespace, TopicEntry> all() {
    Map<Namespace, TopicEntry> topics = new TreeMap<>();
    control.values(Entries.TOPICS).forEach(topic -> topics.put(topic.namespace(), topic));
    return topics;
  }

  public List<TopicEntry> selected(Selection selection) {
    return control
        .values(Entries.TOPICS)
        .filter(topic -> selection.includes(topic.namespace()))
        .toList();
  }

  /** Those that capture writes to: the selected, unless Kafka refuses them. */
  public List<TopicEntry> writable(Selection selection) {
    return selected(selection).stream().filter(topic -> !isRefused(topic.namespace())).toList();
  }

  /** Whether a collection is held because Kafka will not make or change its topic. */
  public boolean isRefused(Namespace collection) {
    return control.get(Entries.HOLDS, collection).filter(it -> !it.byRegistry()).isPresent();
  }

  /** Ends the holds of these collections, and asks for what they have missed. */
  public void release(Collection<Namespace> collections) {
    requestResyncs(collections);
    control.remove(collections.stream().map(Entries.HOLDS::key).toList());
  }

  /** What a job last selected; everything if it has not said. */
  public Selection selectionOf(Pipeline.Side job) {
    return control
        .get(Entries.SELECTIONS, job.label())
        .map(Selection.Stored::selection)
        .orElse(Selection.ALL);
  }

  /** What load feeds: what its own file selects, or else what capture does. */
  public Selection fedBy(Pipeline load) {
    return Objects.requireNonNullElseGet(
        load.selection(), () -> selectionOf(Pipeline.Side.CAPTURE));
  }

  /** The collections whose topics hold records, but are not on the control topic. */
  public Set<Namespace> unrecorded() {
    Set<String> topics = new HashSet<>(control.brokers().topicNames());
    topics.removeIf(TopicNames.collections(pipeline).asMatchPredicate().negate());
    all().values().forEach(it -> topics.remove(it.topic()));
    return control
        .brokers()
        .call(admin -> Offsets.written(admin, KafkaClients.describe(admin, topics).values()))
        .stream()
        .flatMap(topic -> TopicNames.collectionOf(pipeline, topic).stream())
        .collect(toSet());
  }

  /** The collections by the names of their topics: as recorded, or else as they would be made. */
  public Map<String, Namespace> names(Collection<Namespace> collections) {
    List<String> existing = new ArrayList<>(control.brokers().topicNames());
    Map<Namespace, String> topics = new HashMap<>();
    all().forEach((name, entry) -> topics.put(name, entry.topic()));
    existing.addAll(topics.values());
    List<Namespace> unnamed = collections.stream().filter(it -> !topics.containsKey(it)).toList();
    topics.putAll(TopicNames.choose(pipeline, unnamed, existing));
    Map<String, Namespace> names = new TreeMap<>();
    collections.forEach(name -> names.put(topics.get(name), name));
    return names;
  }

  /**
   * Whether the topic has held its whole collection in this generation, and nothing has been left
   * out since.
   */
  public boolean isWhole(TopicEntry topic) {
    return hasGeneration(Entries.WHOLE, topic)
        && control.get(Entries.HOLDS, topic.namespace()).isEmpty()
        && isAnswered(topic.namespace());
  }

  /** Whether the topic's generation began without the documents that its collection had. */
  public boolean beganPartial(TopicEntry topic) {
    return hasGeneration(Entries.PARTIAL, topic);
  }

  /** Whether the last resync that was asked for, by anyone, has ended. */
  public boolean isAnswered(Namespace collection) {
    return control
        .get(Entries.REQUESTS, collection)
        .equals(control.get(Entries.ANSWERS, collection));
  }

  /** Has capture read these collections again. */
  public void requestResyncs(Collection<Namespace> collections) {
    Map<Namespace, String> requests = new HashMap<>();
    collections.forEach(name -> requests.put(name, UUID.randomUUID().toString()));
    control.putAll(Entries.REQUESTS, requests);
  }

  /**
   * Has capture give topics new generations: offsets of these, or earlier ones, may be used twice.
   */
  public void spend(Map<Namespace, Integer> generations) {
    Map<Namespace, Integer> higher = new HashMap<>(generations);
    control.refresh();
    higher.entrySet().removeIf(it -> it.getValue() <= spent(it.getKey()));
    control.putAll(SPENT, higher);
  }

  public void spend(TopicEntry topic) {
    spend(Map.of(topic.namespace(), topic.generation()));
  }

  /** The highest generation that is spent, or 0. */
  public int spent(Namespace collection) {
    return control.get(SPENT, collection).orElse(0);
  }

  private boolean hasGeneration(Entries<Integer> entries, TopicEntry topic) {
    return control.get(entries, topic.namespace()).equals(Optional.of(topic.generation()));
  }
}
