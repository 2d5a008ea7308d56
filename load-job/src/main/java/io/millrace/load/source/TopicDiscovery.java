package io.millrace.load.source;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.clickhouse.ClickHouseProcess;
import io.millrace.load.monitor.Horizons;
import io.millrace.load.monitor.TombstoneHorizon;
import io.millrace.load.repair.MigrationScheduler;
import io.millrace.load.repair.Sweep;
import io.millrace.load.route.Destination;
import io.millrace.load.route.Routing;
import io.millrace.load.table.Table;
import io.millrace.load.table.TableCatalog;
import io.millrace.load.table.TableManager;
import io.millrace.load.table.TableProvisioner;
import io.millrace.load.table.TopicReady;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.Selection;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.control.Position;
import io.millrace.runtime.kafka.Offsets;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.runtime.registry.Subjects;
import io.millrace.runtime.retry.RestartException;
import io.millrace.runtime.retry.Threads;
import io.millrace.runtime.retry.Timer;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.names.Namespace;
import io.millrace.schemas.types.Shape;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds the topics that capture has announced, and keeps their tables provisioned. A table that
 * cannot be made is held alone. Not thread-safe, apart from {@link #problem}.
 */
final class TopicDiscovery implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(TopicDiscovery.class);

  /** A look ends after this long, so that the first of many tables load while the rest are made. */
  private static final Duration LOOK_LIMIT = Duration.ofSeconds(1);

  private static final Duration VERIFY_EVERY = Duration.ofSeconds(2);

  /**
   * What a look found.
   *
   * @param removed the collections whose topics {@code millrace remove} has deleted
   * @param newHorizons for each ready topic that has no splits yet, or has other tables than before
   */
  record Result(
      Set<String> removed,
      Map<String, TopicReady> readyTopics,
      List<Table> tables,
      Map<TopicEntry, TombstoneHorizon> newHorizons) {}

  /** A table that has been made ready for these topics. */
  private record Provisioned(Table table, List<TopicEntry> topics) {}

  private final Pipeline pipeline;
  private final ClickHouse clickHouse;
  private final ControlTopic control;
  private final Subjects subjects;
  private final Horizons horizons;
  private final StatusReporter reporter;
  private final Clock clock;
  private final Routing routing;
  private final TableProvisioner provisioner;
  private final MigrationScheduler migrations;
  private final Timer verification = Timer.expired(VERIFY_EVERY);
  private final Set<TableName> judged = new HashSet<>();
  private final Map<TableName, Provisioned> provisioned = new HashMap<>();
  private final Map<TableName, TableFailure> failures = new HashMap<>();
  private Map<Namespace, TopicEntry> topics = Map.of();
  private Map<Destination, List<Namespace>> tables = Map.of();
  private Map<String, TopicReady> readyTopics = Map.of();
  private Map<TableName, String> revisions = Map.of();
  private @Nullable ClickHouseProcess server;

  private boolean changed;
  private boolean settled;
  private long verifiedAtStart;

  TopicDiscovery(
      Pipeline pipeline,
      ClickHouse clickHouse,
      ControlTopic control,
      Subjects subjects,
      Horizons horizons,
      StatusReporter reporter,
      Clock clock) {
    this.pipeline = pipeline;
    this.clickHouse = clickHouse;
    this.control = control;
    this.subjects = subjects;
    this.horizons = horizons;
    this.reporter = reporter;
    this.clock = clock;
    routing = new Routing(pipeline);
    provisioner =
        new TableProvisioner(
            clickHouse, new TableManager(pipeline.job(), clickHouse), subjects, control);
    migrations = new MigrationScheduler(pipeline, clickHouse, control, subjects, reporter, clock);
  }

  Optional<String> problem() {
    return migrations.problem();
  }

  /** {@code starts} has changed if a reader has restarted, perhaps because a table has. */
  Result look(long starts) {

    if (settled) {
      // A look costs in proportion to the topics, so with many it comes less often.
      Threads.sleep(Math.min(LOOK_LIMIT.toMillis(), topics.size()));
    }
    control.refresh().requireNoRollback();
    followTopics();
    Timer limit = Timer.start(LOOK_LIMIT);
    if (starts != verifiedAtStart
        || verification.elapsed().compareTo(Timer.pace(VERIFY_EVERY, topics.size())) >= 0) {
      verifiedAtStart = starts;
      verification.reset();
      followServer();
      forgetChanged();
    }

    // Tables that keep failing come last and take turns, or they could use up every look.
    List<Destination> inTurn = new ArrayList<>(tables.keySet());
    inTurn.sort(
        Comparator.comparingLong(
            it ->
                Optional.ofNullable(failures.get(it.name()))
                    .map(TableFailure::atMillis)
                    .orElse(0L)));
    inTurn.forEach(
        destination -> {
          List<Namespace> collections = requireNonNull(tables.get(destination));
          Provisioned known = provisioned.get(destination.name());
          List<TopicEntry> entries =
              collections.stream().map(it -> requireNonNull(topics.get(it))).toList();
          if (known != null && known.topics.equals(entries)) {
            attempt(
                destination,
                entries,
                List.of(),
                () -> migrations.consider(known.table, entries, false));

          } else if (!limit.isExpired() && !migrations.isCopying(destination.name())) {
            provision(destination, entries);
          }
        });
    settled = !changed;
    if (changed) {
      readyTopics = readyTopics();
      changed = false;
    }
    return new Result(
        control.all(Entries.REMOVALS).keySet().stream()
            .filter(it -> control.get(Entries.TOPICS, it).isEmpty())
            .collect(toSet()),
        readyTopics,
        provisioned.values().stream().map(Provisioned::table).toList(),
        newHorizons());
  }

  private void followTopics() {
    Selection selection = control.topics().fedBy(pipeline);
    Map<Namespace, TopicEntry> fed = new TreeMap<>();
    control.topics().selected(selection).forEach(topic -> fed.put(topic.namespace(), topic));
    if (control.topics().hasAny()
        && !control
            .get(Entries.SELECTIONS, Pipeline.Side.LOAD.label())
            .equals(Optional.of(selection.stored()))) {
      control.put(Entries.SELECTIONS, Pipeline.Side.LOAD.label(), selection.stored());
    }
    if (!fed.equals(topics)) {
      topics = fed;
      tables = routing.byTable(topics.keySet());
      Set<TableName> names = tables.keySet().stream().map(Destination::name).collect(toSet());
      Stream.of(provisioned.keySet(), failures.keySet(), judged).forEach(it -> it.retainAll(names));
      migrations.retainAll(names);
      reporter.releaseAllBut(names.stream().map(StatusReporter.Scope::table).collect(toSet()));
      changed = true;
    }
  }

  /** Readers check their tables against their receipts whenever another process answers. */
  private void followServer() {
    ClickHouseProcess known = server;
    boolean anyUnreplicated = provisioned.values().stream().anyMatch(it -> !it.table.hasReplicas());
    if (known != null && !anyUnreplicated && !provisioned.isEmpty()) {
      return;
    }
    ClickHouseProcess now = clickHouse.process();
    if (known != null && known.isSameAs(now)) {
      return;
    }
    if (known != null && !now.isRestartOf(known) && anyUnreplicated) {
      String news =
          "Another ClickHouse server answers at %s. Load fills the tables there, and leaves those of the earlier one behind."
              .formatted(pipeline.sink().endpoints().get(0));
      LOG.warn("{}", news);
      reporter.failed(news);
    }
    server = now;
    changed |= provisioned.values().removeIf(it -> !it.table.hasReplicas());
  }

  /** A table is provisioned again after any change to it or its view, whoever made that. */
  private void forgetChanged() {
    if (!provisioned.isEmpty()) {
      Set<String> databases =
          provisioned.keySet().stream().map(TableName::database).collect(toSet());
      Map<TableName, String> before = revisions;
      revisions = clickHouse.await(() -> new TableCatalog(clickHouse).revisions(databases));
      provisioned.values().stream()
          .map(Provisioned::table)
          .filter(table -> revisions.containsKey(table.destination().migration()))
          .forEach(migrations::dropLeftover);
      Predicate<TableName> same =
          name -> before.containsKey(name) && before.get(name).equals(revisions.get(name));
      changed |=
          provisioned
              .entrySet()
              .removeIf(
                  known ->
                      !same.test(known.getKey()) || !same.test(known.getValue().table.storage()));
    }
  }

  private void provision(Destination destination, List<TopicEntry> entries) {
    TableName name = destination.name();
    List<Shape.Document> shapes = subjects.latestShapes(entries);
    TableFailure last = failures.get(name);
    long now = clock.millis();
    if (last != null && !last.isWorthRetrying(entries, shapes, now)) {
      return;
    }
    // The snapshot will soon bring its schema, and making it twice would double a first start.
    if (control.get(Entries.POSITION, Position.NAME).isEmpty()
        && entries.stream().noneMatch(it -> subjects.hasAfter(it, 0))) {
      return;
    }
    // Otherwise the table would be frozen with no columns.
    if (pipeline.job().frozenTables()
        && shapes.stream().allMatch(shape -> shape.fields().isEmpty())
        && areEmpty(entries)) {
      hold(name, entries, new TableFailure("it has no documents yet", true, entries, shapes, now));
      return;
    }
    attempt(
        destination,
        entries,
        shapes,
        () -> {
          Table table =
              provisioner.provision(destination, entries, pipeline.sink().deletionVectors());
          if (judged.add(name)) {
            TableProvisioner.warnOf(table, entries.size());
          }
          migrations.consider(table, entries, true);
          if (migrations.isCopying(name)) {
            // With no topics, it is tried again as soon as the copy has ended.
            hold(
                name,
                entries,
                new TableFailure(
                    name
                        + " is being copied to a table with other types or keys. Its changes wait until that ends.",
                    false,
                    List.of(),
                    shapes,
                    now));
          } else {
            provisioned.put(name, new Provisioned(table, entries));
            failures.remove(name);
            reporter.release(StatusReporter.Scope.table(name));
            changed = true;
          }
        });
  }

  /** Does some work on a table, and holds the table if that is refused. */
  private void attempt(
      Destination destination,
      List<TopicEntry> entries,
      List<Shape.Document> shapes,
      Runnable work) {
    try {
      work.run();
    } catch (MillraceException e) {
      // An empty collection that lacks a key's field is no fault, nor one whose schema has just
      // come.
      boolean harmless =
          e instanceof TableManager.NotYet
              && (areEmpty(entries) || hasOtherShapes(entries, shapes));
      hold(
          destination.name(),
          entries,
          new TableFailure(
              String.valueOf(e.getMessage()), harmless, entries, shapes, clock.millis()));
    }
  }

  private void hold(TableName name, List<TopicEntry> entries, TableFailure failure) {
    provisioned.remove(name);
    failures.put(name, failure);
    changed = true;
    if (!failure.harmless()) {
      String why =
          failure.reason().contains(name.toString())
              ? failure.reason()
              : name + ": " + failure.reason();
      reporter.hold(
          StatusReporter.Scope.table(name),
          entries.stream().map(TopicEntry::namespace).toList(),
          why);
    }
  }

  private boolean hasOtherShapes(List<TopicEntry> entries, List<Shape.Document> shapes) {
    control.refresh();
    return !subjects.latestShapes(entries).equals(shapes);
  }

  private boolean areEmpty(List<TopicEntry> entries) {
    return control
        .brokers()
        .call(admin -> Offsets.decidedEnds(admin, TopicEntry.partitionsOf(entries)))
        .values()
        .stream()
        .allMatch(end -> end == 0);
  }

  private Map<String, TopicReady> readyTopics() {
    Map<String, TopicReady> ready = new HashMap<>();
    topics.forEach(
        (collection, topic) -> {
          List<Table> made = tablesOf(collection);
          Set<String> waiting =
              routing.of(collection).stream()
                  .map(Destination::name)
                  .filter(it -> failures.containsKey(it) && !failures.get(it).harmless())
                  .map(TableName::toString)
                  .collect(toSet());
          // Each has had its turn, or the readers would have to restart for the next.
          if (!made.isEmpty() && made.size() + waiting.size() == routing.of(collection).size()) {
            ready.put(collection.toString(), TopicReady.of(topic, made, waiting, server));
          }
        });
    return Map.copyOf(ready);
  }

  private List<Table> tablesOf(Namespace collection) {
    return routing.of(collection).stream()
        .flatMap(it -> Stream.ofNullable(provisioned.get(it.name())))
        .map(Provisioned::table)
        .toList();
  }

  /** Asked before any reader has the topic, so the rows that it finds are from an earlier time. */
  private Map<TopicEntry, TombstoneHorizon> newHorizons() {
    Map<TopicEntry, TombstoneHorizon> fresh = new HashMap<>();
    for (TopicReady ready : readyTopics.values()) {
      TopicEntry topic = ready.topic();
      Set<String> before = horizons.of(topic).map(TombstoneHorizon::tables).orElse(Set.of());
      Set<String> names =
          new TreeSet<>(ready.targets().stream().map(TopicReady.Target::name).toList());
      if (!names.equals(before)) {
        boolean hasRows =
            tablesOf(topic.namespace()).stream()
                .filter(table -> !before.contains(table.destination().name().toString()))
                .anyMatch(table -> table.isMirror() && hasRows(table, topic));
        fresh.put(topic, TombstoneHorizon.first(topic, names, hasRows, clock.millis()));
      }
    }
    return fresh;
  }

  /** A table that has just gone is provisioned again, and what takes its place may have rows. */
  private boolean hasRows(Table table, TopicEntry topic) {
    try {
      return new Sweep(clickHouse, control, topic).hasRows(table);
    } catch (RestartException | MillraceException gone) {
      return true;
    }
  }

  @Override
  public void close() {
    migrations.close();
  }
}
