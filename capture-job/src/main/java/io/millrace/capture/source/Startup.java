package io.millrace.capture.source;

import io.millrace.capture.Attempt;
import io.millrace.capture.mongo.Catalog;
import io.millrace.capture.mongo.Cluster;
import io.millrace.capture.mongo.Mongo;
import io.millrace.capture.read.Chunk;
import io.millrace.capture.read.Committed;
import io.millrace.capture.topics.Doubts;
import io.millrace.capture.topics.EndOffsets;
import io.millrace.capture.topics.Masks;
import io.millrace.capture.topics.Owner;
import io.millrace.capture.topics.SchemaKeeper;
import io.millrace.capture.topics.TopicKeeper;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.control.ControlTopic;
import io.millrace.schemas.control.Entries;
import io.millrace.schemas.control.Figure;
import io.millrace.schemas.control.Position;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.pipeline.KafkaSettings;
import io.millrace.schemas.pipeline.Pipeline;
import io.millrace.schemas.pipeline.SourceSettings;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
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

  /** The run to go on with, and how far Kafka has it. */
  record Ready(CaptureState state, Committed committed, Owner owner, KafkaAudit audit) {}

  private final Attempt attempt;
  private final Pipeline pipeline;
  private final SourceSettings source;
  private final Mongo mongo;

  private final ChunkPlanner planner;

  Startup(Attempt attempt, Mongo mongo) {
    this.attempt = attempt;
    this.mongo = mongo;
    pipeline = attempt.pipeline();
    source = pipeline.source();

    planner = new ChunkPlanner(mongo, source);
  }

  Ready run(Identity identity, int parallelism, CaptureState saved) {
    ControlTopic control = attempt.control();
    control.create();
    Lease lease = new Lease(attempt);
    Optional<Owner> earlier = Owner.of(control);
    if (earlier.isPresent() && !earlier.get().instance().equals(identity.instance())) {
      lease.awaitSilence();
    }
    // Taken before the collections are listed, so that the stream has any that the list lacks.
    long now = mongo.now();
    List<Catalog.Entry> collections = mongo.collections(source.selection());
    Cluster cluster = Cluster.of(mongo, collections);
    Optional<Owner> ofThisCluster = earlier.filter(owner -> lease.requireCluster(owner, cluster));
    boolean resumes =
        ofThisCluster.filter(owner -> owner.run().equals(saved.origin().run())).isPresent();
    String run = resumes ? saved.origin().run() : UUID.randomUUID().toString();
    String term = UUID.randomUUID().toString();

    saved.memory().restoreLineages(control);
    Optional<Position> reached =
        control
            .get(Entries.POSITION, Position.NAME)
            .or(() -> resumes ? Optional.of(saved.origin()) : Optional.empty());
    Masks masks = new Masks(attempt, mongo, reached.map(Position::clusterTime).orElse(now));
    if (earlier.isPresent() && ofThisCluster.isEmpty()) {
      masks.learn(collections);
    } else if (reached.isEmpty()) {
      masks.followUnseen(now);
    } else {
      masks.survey(resumes);
    }
    new Doubts(attempt).settle(collections);
    KafkaAudit audit = new KafkaAudit(attempt, saved.memory());
    var unused = audit.run();
    Set<Namespace> names = new TreeSet<>();
    collections.forEach(collection -> names.add(collection.namespace()));
    TopicKeeper.selected(attempt).forEach(topic -> names.add(topic.namespace()));
    // A collection that has gone while the control topic was lost still has rows to delete.
    Stream.concat(
            saved.memory().ends().stream().map(EndOffsets::namespace),
            TopicKeeper.unrecorded(attempt).stream())
        .filter(source.selection()::includes)
        .forEach(names::add);
    // Before the claim, so that a start that is refused leaves the saved state good.
    Collection<TopicEntry> topics =
        new TopicKeeper(attempt, masks).ensure(names, !resumes).values();

    boolean transactional = pipeline.kafka().delivery() == KafkaSettings.Delivery.EXACTLY_ONCE;
    int ids =
        Math.max(transactional ? parallelism : 0, earlier.map(Owner::transactionalIds).orElse(0));
    long claimedAt =
        Math.max(System.currentTimeMillis(), earlier.map(Owner::claimedAtMillis).orElse(0L) + 1);
    Owner owner =
        new Owner(identity.instance(), identity.submission(), term, run, ids, cluster, claimedAt);
    lease.claim(owner);

    CaptureState state = resumes ? saved : plan(run, now, collections, topics);
    for (Catalog.Entry collection : collections) {
      attempt
          .reporter()
          .of(collection.namespace())
          .number(Figure.ESTIMATED_DOCUMENTS)
          .set(planner.estimatedDocuments(collection.namespace()));
    }
    // The first checkpoint then knows the new generations.
    unused = audit.run();
    return new Ready(state, committed(term, state.origin()), owner, audit);
  }

  private CaptureState plan(
      String run, long now, List<Catalog.Entry> collections, Collection<TopicEntry> topics) {
    boolean snapshot = source.startup() == SourceSettings.Startup.INITIAL;

    SchemaKeeper schemas = new SchemaKeeper(attempt);
    Map<String, Position.Resync> resyncs = new TreeMap<>();
    for (TopicEntry topic : topics) {
      if (topic.needsResync()) {
        LOG.warn(
            "{} gets a resync: there is no saved state that goes with its topic",
            topic.namespace());
        schemas.adopt(topic);
        Position.Resync owed =
            Position.Resync.owed(topic.generation(), null, System.currentTimeMillis());
        // After a snapshot, only the sweep is left to do.
        resyncs.put(topic.namespace().toString(), snapshot ? owed.allRead() : owed);
      }
    }
    if (!snapshot || !source.snapshotFilters().isEmpty()) {
      Set<Namespace> existing =
          collections.stream().map(Catalog.Entry::namespace).collect(Collectors.toSet());
      attempt
          .control()
          .putAll(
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
        Memory.NONE);
  }

  private Committed committed(String term, Position origin) {
    try (ControlTopic control = ControlTopic.committed(pipeline, attempt.patience())) {
      control.refresh();
      Map<String, Chunk.Progress> chunks = new HashMap<>(control.all(Chunk.PROGRESS));
      chunks.values().removeIf(progress -> !progress.run().equals(origin.run()));
      return new Committed(
          term,
          control
              .get(Entries.POSITION, Position.NAME)
              .filter(position -> position.run().equals(origin.run()))
              .orElse(origin),
          chunks,
          control.all(Entries.WHOLE),
          control.all(Entries.ANSWERS));
    }
  }
}
