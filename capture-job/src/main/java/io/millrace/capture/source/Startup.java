package io.millrace.capture.source;

import io.millrace.capture.audit.KafkaAudit;
import io.millrace.capture.audit.KafkaSnapshot;
import io.millrace.capture.cdc.ChunkPlanner;
import io.millrace.capture.cdc.Splits;
import io.millrace.capture.change.CommittedProgress;
import io.millrace.capture.lease.JobIdentity;
import io.millrace.capture.lease.Lease;
import io.millrace.capture.lease.Owner;
import io.millrace.capture.mask.MaskResolver;
import io.millrace.capture.mongo.ClusterIdentity;
import io.millrace.capture.mongo.CollectionInfo;
import io.millrace.capture.mongo.Mongo;
import io.millrace.capture.topics.EndOffsets;
import io.millrace.capture.topics.SchemaRegistrar;
import io.millrace.capture.topics.TopicProvisioner;
import io.millrace.runtime.config.KafkaSettings;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.SourceSettings;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.control.Position;
import io.millrace.runtime.control.ResyncProgress;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.metrics.Metric;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.runtime.registry.SchemaRefusedException;
import io.millrace.schemas.names.Namespace;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.cdc.connectors.base.source.meta.split.SnapshotSplit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Everything between a start or restart and the first read. It is safe to repeat at any point. */
final class Startup {
  private static final Logger LOG = LoggerFactory.getLogger(Startup.class);

  /** Longer than any saved state that still names the topic is likely to be used. */
  private static final Duration REMOVALS_KEPT = Duration.ofDays(7);

  /** The run to go on with, and how far Kafka has it. */
  record Ready(CaptureState state, CommittedProgress committed, Owner owner) {}

  private final ControlTopic control;
  private final Lease lease;
  private final SchemaRegistrar schemas;
  private final StatusReporter reporter;
  private final Clock clock;
  private final Pipeline pipeline;
  private final SourceSettings source;
  private final Mongo mongo;

  private final ChunkPlanner planner;

  Startup(
      Pipeline pipeline,
      Mongo mongo,
      ControlTopic control,
      Lease lease,
      SchemaRegistrar schemas,
      StatusReporter reporter,
      Clock clock) {
    this.pipeline = pipeline;
    this.mongo = mongo;
    this.control = control;
    this.lease = lease;
    this.schemas = schemas;
    this.reporter = reporter;
    this.clock = clock;
    source = pipeline.source();

    planner = new ChunkPlanner(mongo, source);
  }

  Ready run(JobIdentity identity, int parallelism, CaptureState saved) {
    control.create();
    Optional<Owner> earlier = Owner.of(control);
    if (earlier.isPresent() && !earlier.get().instance().equals(identity.instance())) {
      lease.awaitSilence();
    }
    // Taken before the collections are listed, so that the stream has any that the list lacks.
    long now = mongo.now();
    List<CollectionInfo> collections = mongo.collections(source.selection());
    ClusterIdentity cluster = ClusterIdentity.of(mongo, collections);
    Optional<Owner> ofThisCluster =
        earlier.filter(owner -> lease.requireCluster(owner, cluster, source));
    boolean resumes =
        ofThisCluster.filter(owner -> owner.run().equals(saved.origin().run())).isPresent();
    String run = resumes ? saved.origin().run() : UUID.randomUUID().toString();

    saved.kafka().restoreLineages(control);
    Optional<Position> reached =
        control
            .get(Entries.POSITION, Position.NAME)
            .or(() -> resumes ? Optional.of(saved.origin()) : Optional.empty());
    MaskResolver masks =
        new MaskResolver(
            pipeline.transforms(),
            source.selection(),
            control,
            mongo,
            reached.map(Position::clusterTime).orElse(now));
    if (earlier.isPresent() && ofThisCluster.isEmpty()) {
      masks.learn(collections);
    } else if (reached.isEmpty()) {
      masks.followUnseen(now);
    } else {
      masks.resolveAll(resumes);
    }
    masks.settleDoubts(collections, source.acceptedUnmasked());
    KafkaAudit audit = new KafkaAudit(source.selection(), control, saved.kafka());
    var unused = audit.run();
    Set<Namespace> names = new TreeSet<>();
    collections.forEach(collection -> names.add(collection.namespace()));
    control.topics().selected(source.selection()).forEach(topic -> names.add(topic.namespace()));
    // A collection that has gone while the control topic was lost still has rows to delete.
    Stream.concat(
            saved.kafka().ends().stream().map(EndOffsets::namespace),
            control.topics().unrecorded().stream())
        .filter(
            name ->
                source.selection().includes(name) && control.get(Entries.REMOVALS, name).isEmpty())
        .forEach(names::add);
    // Before the claim, so that a start that is refused leaves the saved state good.
    Collection<TopicEntry> topics =
        new TopicProvisioner(control, masks, clock).ensure(names, !resumes).values();

    boolean transactional = pipeline.kafka().delivery() == KafkaSettings.Delivery.EXACTLY_ONCE;
    Owner owner = lease.claim(earlier, identity, run, transactional ? parallelism : 0, cluster);

    control.put(Entries.SELECTIONS, Pipeline.Side.CAPTURE.label(), source.selection().stored());
    forgetHolds(names);
    CaptureState state = resumes ? saved : plan(run, now, collections, topics);
    for (CollectionInfo collection : collections) {
      reporter
          .of(collection.namespace())
          .number(Metric.ESTIMATED_DOCUMENTS)
          .set(planner.estimatedDocuments(collection.namespace()));
    }
    // The first checkpoint then knows the new generations.
    unused = audit.run();
    try (ControlTopic committed = control.openCommitted()) {
      return new Ready(
          state.with(audit.snapshot()),
          CommittedProgress.read(committed.refresh(), owner.term(), state.origin()),
          owner);
    }
  }

  /** The writers will meet again what the registry still refuses. */
  private void forgetHolds(Set<Namespace> captured) {
    control
        .topics()
        .release(
            control.all(Entries.HOLDS).entrySet().stream()
                .filter(
                    it ->
                        it.getValue().byRegistry()
                            || !captured.contains(Namespace.parse(it.getKey())))
                .map(it -> Namespace.parse(it.getKey()))
                .toList());
    control.remove(
        control.all(Entries.REMOVALS).entrySet().stream()
            .filter(it -> clock.millis() - it.getValue() > REMOVALS_KEPT.toMillis())
            .map(it -> Entries.REMOVALS.key(it.getKey()))
            .toList());
  }

  private void adoptSchemas(TopicEntry topic) {
    try {
      schemas.adopt(topic);
    } catch (SchemaRefusedException e) {
      LOG.warn("{}", e.getMessage());
    }
  }

  private CaptureState plan(
      String run, long now, List<CollectionInfo> collections, Collection<TopicEntry> topics) {
    boolean snapshot = source.startup() == SourceSettings.Startup.INITIAL;

    Map<String, ResyncProgress> resyncs = new TreeMap<>();
    for (TopicEntry topic : topics) {
      if (topic.needsResync()) {
        LOG.warn(
            "{} gets a resync: there is no saved state that goes with its topic",
            topic.namespace());
        adoptSchemas(topic);
        ResyncProgress owed = ResyncProgress.owed(topic.generation(), null, clock.millis());
        // After a snapshot, only the deletes are left to do.
        resyncs.put(topic.namespace().toString(), snapshot ? owed.allRead() : owed);
      }
    }
    if (!snapshot || !source.snapshotFilters().isEmpty()) {
      Set<Namespace> existing =
          collections.stream().map(CollectionInfo::namespace).collect(Collectors.toSet());
      control.putAll(
          Entries.PARTIAL,
          topics.stream()
              .filter(topic -> !topic.needsResync() && existing.contains(topic.namespace()))
              .collect(Collectors.toMap(TopicEntry::namespace, TopicEntry::generation)));
    }
    List<SnapshotSplit> chunks = new ArrayList<>();
    if (snapshot) {
      collections.forEach(collection -> chunks.addAll(planner.plan(run, collection)));
      LOG.info("Reading {} collection(s) in {} chunk(s)", collections.size(), chunks.size());
    }
    long start =
        source.startup() == SourceSettings.Startup.TIMESTAMP
            ? (source.startupTimestampMillis() / 1000) << 32
            : now;
    return new CaptureState(
        Position.origin(run, start, source.selection(), resyncs),
        Splits.pending(chunks),
        KafkaSnapshot.NONE);
  }
}
