package io.millrace.capture.topics;

import static java.util.Objects.requireNonNull;

import io.millrace.capture.mask.MaskResolver;
import io.millrace.runtime.config.KafkaSettings;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.control.TopicCatalog;
import io.millrace.runtime.kafka.Brokers;
import io.millrace.runtime.kafka.Erasure;
import io.millrace.runtime.kafka.Offsets;
import io.millrace.runtime.kafka.TopicAdmin;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.event.WireFormat;
import io.millrace.schemas.names.Namespace;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes each collection's topic, and records it on the control topic. */
public final class TopicProvisioner {
  private static final Logger LOG = LoggerFactory.getLogger(TopicProvisioner.class);
  private static final long WEEK_MILLIS = Duration.ofDays(7).toMillis();

  private final ControlTopic control;
  private final TopicCatalog catalog;
  private final Brokers brokers;
  private final MaskResolver masks;
  private final Clock clock;

  public TopicProvisioner(ControlTopic control, MaskResolver masks, Clock clock) {
    this.control = control;
    this.masks = masks;
    this.clock = clock;
    catalog = control.topics();
    brokers = control.brokers();
  }

  /** The settings of a collection's topic when it is made. */
  public static Map<String, String> config(KafkaSettings kafka) {
    Map<String, String> config = new HashMap<>();
    config.put("cleanup.policy", "compact");
    config.put("max.message.bytes", Integer.toString(WireFormat.MAX_RECORD_BYTES));
    long lag = Erasure.of(kafka).lagMillis();
    config.put(Erasure.SETTING, Long.toString(lag));
    config.put("min.compaction.lag.ms", Long.toString(Math.min(WEEK_MILLIS, lag)));
    config.put("delete.retention.ms", Long.toString(WEEK_MILLIS));
    config.putAll(kafka.topicProperties());
    return config;
  }

  /**
   * Gives each collection a topic. One that was deleted, or has gone back, gets a new generation. A
   * collection whose topic Kafka refuses is held, and left out.
   *
   * @param renew whether each gets one, for when nothing is known of what Kafka once had
   */
  public Map<Namespace, TopicEntry> ensure(Collection<Namespace> collections, boolean renew) {
    Map<Namespace, Entries.Hold> holds = new HashMap<>();
    Map<Namespace, TopicEntry> entries =
        brokers.call(
            admin -> {
              holds.clear();
              Map<Namespace, TopicEntry> made = new TreeMap<>();
              for (TopicState topic : create(admin, catalog.names(collections), holds)) {
                made.put(topic.namespace(), entryOf(admin, topic, renew));
              }
              return made;
            });
    Map<Namespace, TopicEntry> changed = new HashMap<>(entries);
    changed.values().removeIf(entry -> catalog.find(entry.namespace()).equals(Optional.of(entry)));
    control.putAll(Entries.TOPICS, changed);
    holds
        .entrySet()
        .removeIf(it -> control.get(Entries.HOLDS, it.getKey()).equals(Optional.of(it.getValue())));
    control.putAll(Entries.HOLDS, holds);
    catalog.release(entries.keySet().stream().filter(catalog::isRefused).toList());
    control.remove(
        entries.keySet().stream()
            .filter(it -> control.get(Entries.REMOVALS, it).isPresent())
            .map(Entries.REMOVALS::key)
            .toList());
    return entries;
  }

  private List<TopicState> create(
      Admin admin, Map<String, Namespace> names, Map<Namespace, Entries.Hold> holds)
      throws ExecutionException, InterruptedException {
    KafkaSettings kafka = brokers.settings();
    Set<String> existed = admin.listTopics().names().get();
    TopicAdmin.Outcome outcome =
        control
            .topicAdmin(admin)
            .ensure(
                names.keySet(),
                kafka.partitions(),
                config(kafka),
                topic -> catalog.find(requireNonNull(names.get(topic))).isPresent());
    outcome
        .refused()
        .forEach(
            (topic, why) ->
                holds.put(requireNonNull(names.get(topic)), new Entries.Hold(false, why)));
    Map<String, TopicDescription> topics = outcome.ready();
    List<TopicDescription> older =
        topics.values().stream().filter(topic -> existed.contains(topic.name())).toList();
    Set<String> written = Offsets.written(admin, older);
    Map<TopicPartition, Long> starts = Offsets.starts(admin, Offsets.partitionsOf(older));
    List<TopicState> states = new ArrayList<>();
    topics.forEach(
        (name, topic) -> {
          Namespace namespace = requireNonNull(names.get(name));
          states.add(
              new TopicState(
                  namespace,
                  name,
                  topic.topicId().toString(),
                  topic.partitions().size(),
                  existed.contains(name),
                  written.contains(name),
                  starts,
                  catalog.find(namespace).orElse(null),
                  Math.max(catalog.spent(namespace), hasMissedChanges(namespace) ? 1 : 0)));
        });
    return states;
  }

  /** A first topic of such a collection counts as a later one, and so gets a resync. */
  private boolean hasMissedChanges(Namespace collection) {
    return catalog.isRefused(collection) || control.get(Entries.REMOVALS, collection).isPresent();
  }

  private TopicEntry entryOf(Admin admin, TopicState topic, boolean renew)
      throws ExecutionException, InterruptedException {
    TopicEntry recorded = topic.recorded();
    RecoveredTopic recovered = null;
    if (topic.hasRecords() && recorded == null) {
      recovered = RecoveredTopic.read(brokers, topic.forScan());
      recovered.masking().ifPresent(fingerprint -> requireRules(topic, fingerprint));
    } else if (topic.hasRecords() && recorded != null && topic.isAsRecorded()) {
      requireRules(topic, recorded.masking());
    }
    String masking = masks.fingerprint(topic.namespace());
    if (!renew && topic.intact().isPresent()) {
      return topic.intact().get().withMasking(masking);
    }
    TopicEntry next =
        topic.nextGeneration(recovered, brokers.settings().partitions(), masking, clock.instant());
    if (next.partitions() > topic.partitions()) {
      LOG.warn(
          "Raising the partitions of the topic {} from {} to {}",
          topic.name(),
          topic.partitions(),
          next.partitions());
      admin
          .createPartitions(Map.of(topic.name(), NewPartitions.increaseTo(next.partitions())))
          .all()
          .get();
    }
    return next;
  }

  private void requireRules(TopicState topic, String fingerprint) {
    if (!masks.hasHad(topic.namespace(), fingerprint)) {
      throw new MillraceException(
          """
          The transform: rules for %s have changed, and its topic holds records written under \
          the earlier ones. Restore the rules, or purge: stop both jobs, delete the topic %s, \
          drop its tables, and start again. See "Purging a field" in docs/runbook.md."""
              .formatted(topic.namespace(), topic.name()));
    }
  }
}
