package io.millrace.capture.topics;

import io.millrace.capture.Attempt;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.control.ControlTopic;
import io.millrace.schemas.control.Entries;
import io.millrace.schemas.control.Generations;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.event.Wire;
import io.millrace.schemas.kafka.KafkaClients;
import io.millrace.schemas.kafka.Offsets;
import io.millrace.schemas.kafka.TopicMaker;
import io.millrace.schemas.kafka.TopicNames;
import io.millrace.schemas.kafka.TopicSettings;
import io.millrace.schemas.pipeline.KafkaSettings;
import java.time.Duration;
import java.time.Instant;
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
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes each collection's topic, and records it on the control topic. */
public final class TopicKeeper {
  private static final Logger LOG = LoggerFactory.getLogger(TopicKeeper.class);
  private static final long WEEK_MILLIS = Duration.ofDays(7).toMillis();

  /** A generation is at least the minutes since then, so it grows even if its record is lost. */
  private static final Instant FIRST_GENERATION = Instant.parse("2026-01-01T00:00:00Z");

  private final Attempt attempt;
  private final ControlTopic control;
  private final Masks masks;

  public TopicKeeper(Attempt attempt, Masks masks) {
    this.attempt = attempt;
    this.masks = masks;
    control = attempt.control();
  }

  /** The settings of a collection's topic when it is made. */
  public static Map<String, String> config(KafkaSettings kafka) {
    Map<String, String> config = new HashMap<>();
    config.put("cleanup.policy", "compact");
    config.put("max.message.bytes", Integer.toString(Wire.MAX_RECORD_BYTES));
    // Kafka refuses a least lag above the greatest.
    long lag =
        TopicSettings.parse(kafka.topicProperties().get("max.compaction.lag.ms"))
            .orElse(WEEK_MILLIS);
    config.put("min.compaction.lag.ms", Long.toString(Math.min(WEEK_MILLIS, lag)));
    config.put("delete.retention.ms", Long.toString(WEEK_MILLIS));
    config.putAll(kafka.topicProperties());
    return config;
  }

  /** The recorded topics of the collections that the file selects. */
  public static List<TopicEntry> selected(Attempt attempt) {
    return attempt.control().all(Entries.TOPICS).values().stream()
        .filter(topic -> attempt.pipeline().source().selection().includes(topic.namespace()))
        .toList();
  }

  /** The collections whose topics hold records, but are not on the control topic. */
  public static Set<Namespace> unrecorded(Attempt attempt) {
    ControlTopic control = attempt.control();
    String pipeline = attempt.pipeline().name();
    return attempt
        .patience()
        .call(
            KafkaClients.SERVER,
            () -> {
              Set<String> topics = new HashSet<>(control.admin().listTopics().names().get());
              topics.removeIf(TopicNames.collections(pipeline).asMatchPredicate().negate());
              control.all(Entries.TOPICS).values().forEach(it -> topics.remove(it.topic()));
              return written(
                      control.admin(), KafkaClients.describe(control.admin(), topics).values())
                  .stream()
                  .flatMap(topic -> TopicNames.collectionOf(pipeline, topic).stream())
                  .collect(Collectors.toSet());
            });
  }

  /**
   * Gives each collection a topic. One that was deleted, or has gone back, gets a new generation.
   */
  public Map<Namespace, TopicEntry> ensure(Collection<Namespace> collections) {
    return ensure(collections, false);
  }

  /** With {@code renew} each gets one, for when nothing is known of what Kafka once had. */
  public Map<Namespace, TopicEntry> ensure(Collection<Namespace> collections, boolean renew) {
    Map<Namespace, TopicEntry> entries =
        attempt.patience().call(KafkaClients.SERVER, () -> make(collections, renew));
    Map<Namespace, TopicEntry> changed = new HashMap<>(entries);
    changed.values().removeIf(entry -> recorded(entry.namespace()).equals(Optional.of(entry)));
    control.putAll(Entries.TOPICS, changed);
    return entries;
  }

  private Map<Namespace, TopicEntry> make(Collection<Namespace> collections, boolean renew)
      throws ExecutionException, InterruptedException {
    Admin admin = control.admin();
    Map<String, Namespace> names = names(attempt.pipeline().name(), control, collections);
    Set<String> existed = KafkaClients.describe(admin, names.keySet()).keySet();
    Map<String, TopicDescription> topics =
        TopicMaker.ensure(
            admin,
            names.keySet(),
            attempt.pipeline().kafka().partitions(),
            config(attempt.pipeline().kafka()),
            topic -> recorded(Objects.requireNonNull(names.get(topic))).isPresent());
    List<TopicDescription> older =
        topics.values().stream().filter(topic -> existed.contains(topic.name())).toList();
    Set<String> written = written(admin, older);
    Map<TopicPartition, Long> starts = Offsets.starts(admin, partitionsOf(older));
    Map<Namespace, TopicEntry> entries = new TreeMap<>();
    for (Map.Entry<String, Namespace> name : names.entrySet()) {
      Namespace namespace = name.getValue();
      TopicDescription topic = Objects.requireNonNull(topics.get(name.getKey()));
      TopicEntry earlier = recorded(namespace).orElse(null);
      // A broker from before 2.8 gives every topic the same id.
      boolean same =
          earlier != null && earlier.isSameTopic(topic) && existed.contains(topic.name());
      boolean sound =
          earlier != null
              && same
              && !Generations.isSpent(control, earlier)
              && !earlier.isCutShort(starts);
      boolean hasRecords = written.contains(topic.name());
      if (earlier != null && same && hasRecords) {
        requireRules(earlier, earlier.masking());
      }
      if (earlier != null && sound && !renew) {
        entries.put(namespace, earlier.withMasking(masks.fingerprint(namespace)));
      } else {
        boolean needsResync =
            hasRecords
                || (earlier == null
                    ? Generations.spent(control, namespace) > 0
                    : !sound || earlier.needsResync());
        entries.put(
            namespace,
            nextGeneration(namespace, topic, same, hasRecords, needsResync).startingAt(starts));
      }
    }
    return entries;
  }

  private TopicEntry nextGeneration(
      Namespace namespace,
      TopicDescription topic,
      boolean same,
      boolean written,
      boolean needsResync)
      throws ExecutionException, InterruptedException {
    TopicEntry earlier = recorded(namespace).orElse(null);
    int actual = topic.partitions().size();
    int partitions = actual;
    int used = Generations.spent(control, namespace);
    if (earlier != null) {
      used = Math.max(used, earlier.generation());
      // A broker may have made the topic for a writer that still spread keys by the earlier count.
      partitions =
          same || written
              ? earlier.partitions()
              : Math.max(actual, attempt.pipeline().kafka().partitions());
    } else if (written) {
      TopicEntry whole = entry(namespace, topic, actual, 0, true);
      TopicTraces traces = TopicTraces.of(attempt, whole);
      traces.masking().ifPresent(fingerprint -> requireRules(whole, fingerprint));
      used = Math.max(used, traces.generation());
      partitions = traces.partitions();
    }
    if (partitions > actual) {
      LOG.warn(
          "Raising the partitions of the topic {} from {} to {}", topic.name(), actual, partitions);
      control
          .admin()
          .createPartitions(Map.of(topic.name(), NewPartitions.increaseTo(partitions)))
          .all()
          .get();
    }
    int minutes = (int) Duration.between(FIRST_GENERATION, Instant.now()).toMinutes();
    return entry(namespace, topic, partitions, Math.max(minutes, used + 1), needsResync);
  }

  private TopicEntry entry(
      Namespace namespace,
      TopicDescription topic,
      int partitions,
      int generation,
      boolean needsResync) {
    return new TopicEntry(
        namespace,
        topic.name(),
        topic.topicId().toString(),
        partitions,
        generation,
        needsResync,
        masks.fingerprint(namespace),
        UUID.randomUUID().toString(),
        0);
  }

  private void requireRules(TopicEntry topic, String fingerprint) {
    if (!masks.hasHad(topic.namespace(), fingerprint)) {
      throw new MillraceException(
          """
          The transform: rules for %s have changed, and its topic holds records written under \
          the earlier ones. Restore the rules, or purge: stop both jobs, delete the topic %s, \
          drop its tables, and start again. See "Purging a field" in docs/runbook.md."""
              .formatted(topic.namespace(), topic.topic()));
    }
  }

  /** The collections by the names of their topics: as recorded, or else as they would be made. */
  public static Map<String, Namespace> names(
      String pipeline, ControlTopic control, Collection<Namespace> collections)
      throws ExecutionException, InterruptedException {
    List<String> existing = new ArrayList<>(control.admin().listTopics().names().get());
    Map<Namespace, String> topics = new HashMap<>();
    control.all(Entries.TOPICS).values().forEach(it -> topics.put(it.namespace(), it.topic()));
    existing.addAll(topics.values());
    topics.putAll(
        TopicNames.choose(
            pipeline,
            collections.stream().filter(name -> !topics.containsKey(name)).toList(),
            existing));
    Map<String, Namespace> names = new TreeMap<>();
    collections.forEach(name -> names.put(topics.get(name), name));
    return names;
  }

  private Optional<TopicEntry> recorded(Namespace namespace) {
    return control.get(Entries.TOPICS, namespace);
  }

  private static List<TopicPartition> partitionsOf(Collection<TopicDescription> topics) {
    return topics.stream()
        .flatMap(
            topic ->
                topic.partitions().stream()
                    .map(part -> new TopicPartition(topic.name(), part.partition())))
        .toList();
  }

  /** The names of those of the topics that have ever held a record. */
  private static Set<String> written(Admin admin, Collection<TopicDescription> topics)
      throws ExecutionException, InterruptedException {
    Set<String> written = new HashSet<>();
    Offsets.ends(admin, partitionsOf(topics))
        .forEach(
            (partition, end) -> {
              if (end > 0) {
                written.add(partition.topic());
              }
            });
    return written;
  }
}
