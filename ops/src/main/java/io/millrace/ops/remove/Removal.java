package io.millrace.ops.remove;

import static java.util.stream.Collectors.toSet;

import io.millrace.capture.change.ChunkProgress;
import io.millrace.capture.mask.MaskResolver;
import io.millrace.capture.mongo.Mongo;
import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.repair.TableRemoval;
import io.millrace.load.repair.TableRemoval.Step;
import io.millrace.ops.status.Stage;
import io.millrace.ops.status.Status;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.control.SchemaCopy;
import io.millrace.runtime.kafka.Brokers;
import io.millrace.runtime.kafka.KafkaClients;
import io.millrace.runtime.kafka.Offsets;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.kafka.TopicNames;
import io.millrace.runtime.registry.Registry;
import io.millrace.runtime.registry.Subjects;
import io.millrace.runtime.retry.Retrier;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.event.EventSchema;
import io.millrace.schemas.names.Names;
import io.millrace.schemas.names.Namespace;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ExecutionException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.errors.GroupIdNotFoundException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.jspecify.annotations.Nullable;

/**
 * Lists and deletes what Millrace has made for some collections, or for a whole pipeline. A topic's
 * entry on the control topic goes last, so a removal that is cut short can be run again.
 */
public final class Removal implements AutoCloseable {
  private static final Duration RETRY_LIMIT = Duration.ofSeconds(20);

  /** Deleting a table's rows takes as long as the table is large. */
  private static final Duration STATEMENT_TIMEOUT = Duration.ofHours(2);

  /**
   * The sorts of entry that are named for a collection. A lineage stays, so that masking fails
   * closed.
   */
  private static final Pattern OF_A_COLLECTION =
      Pattern.compile(
          "(?s)(?:(?:whole|partial|request|answer|gap|rewind|spent|hold|shard-key)/|end/\\d+/|section/\\w+/\\w+/\\d+/)(.+)");

  private final Pipeline pipeline;
  private final Retrier retrier = Retrier.upTo(RETRY_LIMIT);
  private final ControlTopic control;
  private final Registry registry;
  private final @Nullable ClickHouse clickHouse;

  public Removal(Pipeline pipeline) {
    this.pipeline = pipeline;
    control = ControlTopic.latest(pipeline, retrier).refresh();
    registry = new Registry(pipeline.kafka());
    clickHouse =
        pipeline.sinkSection() == null
            ? null
            : new ClickHouse(pipeline.sink(), retrier, STATEMENT_TIMEOUT);
  }

  /**
   * The collections that have a topic, and that the file no longer selects or MongoDB no longer
   * has.
   */
  public List<Namespace> gone() {
    if (pipeline.sourceSection() == null) {
      throw new MillraceException(
          "--gone asks MongoDB which collections it has. Give a file that has source:.");
    }
    Set<Namespace> gone = new TreeSet<>(control.topics().all().keySet());
    try (Mongo mongo = Mongo.open(pipeline.source(), retrier, RETRY_LIMIT)) {
      mongo.collections(pipeline.source().selection()).forEach(it -> gone.remove(it.namespace()));
    }
    return List.copyOf(gone);
  }

  public List<Step> ofCollections(Collection<Namespace> collections) {
    List<TopicEntry> topics =
        collections.stream()
            .distinct()
            .map(
                name ->
                    control
                        .topics()
                        .find(name)
                        .orElseThrow(
                            () ->
                                new MillraceException(
                                    "The pipeline %s has nothing of %s. Check the name, which is database.collection."
                                        .formatted(pipeline.name(), name))))
            .toList();
    List<Step> steps = ofTopics(topics);
    if (!topics.isEmpty()) {
      steps.add(
          new Step(
              "entries  of these on " + TopicNames.control(pipeline.name()), () -> forget(topics)));
    }
    return steps;
  }

  public List<Step> ofThePipeline() {
    List<Step> steps = ofTopics(List.copyOf(control.topics().all().values()));
    String group = TopicNames.loadGroup(pipeline.name());
    if (!control.brokers().call(admin -> Offsets.ofGroup(admin, group)).isEmpty()) {
      steps.add(
          new Step(
              "group    " + group,
              () -> delete(admin -> admin.deleteConsumerGroups(List.of(group)).all().get())));
    }
    if (!control.keys().isEmpty()) {
      Stream.of(TopicNames.deadLetters(pipeline.name()), TopicNames.control(pipeline.name()))
          .filter(control.brokers().topicNames()::contains)
          .map(this::topic)
          .forEach(steps::add);
    }
    return steps;
  }

  /** Throws if a running job selects any of the collections. With none, that is any running job. */
  public void requireUnused(Collection<Namespace> collections) {
    Status status = Status.read(control);
    for (Pipeline.Side job : Pipeline.Side.values()) {
      Stage stage = job == Pipeline.Side.CAPTURE ? status.capture() : status.load();
      Optional<Namespace> used =
          collections.stream().filter(control.topics().selectionOf(job)::includes).findFirst();
      if (stage.state() != Stage.State.STOPPED && (collections.isEmpty() || used.isPresent())) {
        throw new MillraceException(
            "Nothing was deleted, since the %s job still uses %s. Stop it%s."
                .formatted(
                    job.label(),
                    used.map(Namespace::toString).orElse("this pipeline"),
                    used.isPresent()
                        ? ", or restart it with a file that does not select that collection"
                        : ""));
      }
    }
  }

  private List<Step> ofTopics(List<TopicEntry> topics) {
    List<Step> steps = new ArrayList<>();
    if (clickHouse != null) {
      steps.addAll(new TableRemoval(pipeline, clickHouse, control).plan(topics));
    }
    Map<String, TopicDescription> there =
        control
            .brokers()
            .call(
                admin ->
                    KafkaClients.describe(admin, topics.stream().map(TopicEntry::topic).toList()));
    for (TopicEntry topic : topics) {
      // A topic of the same name and another id is someone else's.
      if (there.containsKey(topic.topic()) && topic.isSameTopic(there.get(topic.topic()))) {
        steps.add(topic(topic.topic()));
      }
      Stream.of(topic.keySubject(), topic.valueSubject())
          .filter(this::isOurs)
          .map(this::subject)
          .forEach(steps::add);
    }
    return steps;
  }

  private boolean isOurs(String subject) {
    List<SchemaCopy> versions = new Subjects(control, registry, retrier).registered(subject, 1);
    return !versions.isEmpty()
        && versions.stream()
            .allMatch(it -> Subjects.isKey(it) || EventSchema.shapeOf(it.text()).isPresent());
  }

  private Step topic(String name) {
    return new Step(
        "topic    " + name, () -> delete(admin -> admin.deleteTopics(List.of(name)).all().get()));
  }

  private Step subject(String name) {
    return new Step(
        "subject  " + name,
        () -> {
          // Otherwise a running capture job would refill the registry.
          control.remove(copiesOf(name));
          retrier.run(Registry.SERVER, () -> registry.delete(name));
        });
  }

  private List<String> copiesOf(String subject) {
    return control.all(Entries.SCHEMAS, subject + "/").values().stream()
        .map(it -> Entries.SCHEMAS.key(SchemaCopy.name(subject, it.version())))
        .toList();
  }

  /** An attempt whose answer was lost may have done it. */
  private void delete(Brokers.Request<Void> request) {
    control
        .brokers()
        .call(
            admin -> {
              try {
                request.send(admin);
              } catch (ExecutionException e) {
                if (!(e.getCause() instanceof UnknownTopicOrPartitionException
                    || e.getCause() instanceof GroupIdNotFoundException)) {
                  throw e;
                }
              }
              return true;
            });
  }

  private void forget(List<TopicEntry> topics) {
    control.putAll(
        Entries.REMOVALS,
        topics.stream()
            .collect(
                Collectors.toMap(TopicEntry::namespace, unused -> Clock.systemUTC().millis())));
    Set<String> names = topics.stream().map(it -> it.namespace().toString()).collect(toSet());
    Set<String> chunks =
        topics.stream()
            .map(
                it ->
                    ChunkProgress.ENTRIES.key(
                        Names.topicPart(it.namespace().database())
                            + "."
                            + Names.topicPart(it.namespace().collection())))
            .collect(toSet());
    List<String> keys = new ArrayList<>();
    for (String key : control.refresh().keys()) {
      Matcher entry = OF_A_COLLECTION.matcher(key);
      if ((entry.matches() && names.contains(entry.group(1)))
          || chunks.contains(key.replaceFirst(":\\d+$", ""))) {
        keys.add(key);
      }
    }
    for (TopicEntry topic : topics) {
      keys.addAll(copiesOf(topic.keySubject()));
      keys.addAll(copiesOf(topic.valueSubject()));
      if (topic.masking().isEmpty()) {
        keys.add(MaskResolver.UUIDS.key(topic.namespace()));
      }
    }
    names.forEach(name -> keys.add(Entries.TOPICS.key(name)));
    control.remove(keys);
  }

  @Override
  public void close() {
    control.close();
    if (clickHouse != null) {
      clickHouse.close();
    }
  }
}
