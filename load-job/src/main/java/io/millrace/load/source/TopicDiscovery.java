package io.millrace.load.source;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.millrace.load.clickhouse.ClickHouse;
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
import java.util.stream.Stream;

/**
 * Finds the topics that capture has announced, and keeps their tables provisioned. A table that
 * cannot be made is held alone. Not thread-safe, apart from {@link #problem}.
 */
final class TopicDiscovery implements AutoCloseable {

  /** A look ends after this long, so that the first of many tables load while the rest are made. */
  private static final Duration LOOK_LIMIT = Duration.ofSeconds(1);

  private static final int TABLES_IN_A_LOOK = 200;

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
  private final CatalogMonitor catalog;
  private final TableProvisioner provisioner;
  private final MigrationScheduler migrations;
  private final Timer verification = Timer.expired(VERIFY_EVERY);
  private final Set<TableName> judged = new HashSet<>();
  private final Map<TableName, Provisioned> provisioned = new HashMap<>();
  private final Map<TableName, TableFailure> failures = new HashMap<>();
  private Map<Namespace, TopicEntry> topics = Map.of();
  private Map<Destination, List<Namespace>> tables = Map.of();
  private Map<String, TopicReady> readyTopics = Map.of();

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
    catalog = new CatalogMonitor(clickHouse, reporter, pipeline.sink().endpoints().get(0));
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

    if (starts != verifiedAtStart || verification.isExpiredFor(topics.size())) {
      verifiedAtStart = starts;
      verification.reset();
      forgetChanged();
    }

    List<Destination> due = new ArrayList<>();
    for (Destination destination : tables.keySet()) {
      Provisioned known = provisioned.get(destination.name());
      List<TopicEntry> entries = topicsOf(destination);
      if (known != null && known.topics.equals(entries)) {
        attempt(
            destination,
            entries,
            List.of(),
            () -> migrations.consider(known.table, entries, false));
      } else if (isDue(destination.name(), entries)) {
        due.add(destination);
      }
    }
    provisionSome(due);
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

  /** A table is provisioned again after any change. */
  private void forgetChanged() {
    List<Table> known = provisioned.values().stream().map(Provisioned::table).toList();
    for (Table table : catalog.changedAmong(known)) {
      provisioned.remove(table.destination().name());
      changed = true;
    }
    known.stream()
        .filter(it -> catalog.has(it.destination().migration()))
        .forEach(migrations::dropLeftover);
  }

  private List<TopicEntry> topicsOf(Destination destination) {
    return requireNonNull(tables.get(destination)).stream()
        .map(it -> requireNonNull(topics.get(it)))
        .toList();
  }

  private boolean isDue(TableName name, List<TopicEntry> entries) {
    // The snapshot will soon bring its schema, and making it twice would double a first start.
    boolean early =
        control.get(Entries.POSITION, Position.NAME).isEmpty()
            && entries.stream().noneMatch(it -> subjects.hasAfter(it, 0));
    TableFailure last = failures.get(name);
    return !early
        && !migrations.isCopying(name)
        && (last == null
            || last.isWorthRetrying(entries, subjects.latestShapes(entries), clock.millis()));
  }

  private void provisionSome(List<Destination> due) {
    // Tables that keep failing come last and take turns, or they could use up every look.
    List<Destination> some =
        due.stream()
            .sorted(
                Comparator.comparingLong(
                    it ->
                        Optional.ofNullable(failures.get(it.name()))
                            .map(TableFailure::atMillis)
                            .orElse(0L)))
            .limit(TABLES_IN_A_LOOK)
            .toList();
    Map<Destination, TableCatalog.Found> seen =
        clickHouse.await(() -> new TableCatalog(clickHouse).describeAll(some));
    Timer limit = Timer.start(Timer.pace(LOOK_LIMIT, topics.size() / 2));
    some.stream()
        .takeWhile(unused -> !limit.isExpired())
        .forEach(it -> provision(it, topicsOf(it), seen));
  }

  private void provision(
      Destination destination,
      List<TopicEntry> entries,
      Map<Destination, TableCatalog.Found> seen) {
    TableName name = destination.name();
    List<Shape.Document> shapes = subjects.latestShapes(entries);
    long now = clock.millis();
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
              provisioner.provision(destination, entries, pipeline.sink().deletionVectors(), seen);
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
            ready.put(collection.toString(), TopicReady.of(topic, made, waiting, catalog.server()));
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
