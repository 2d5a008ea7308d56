package io.millrace.load.source;

import static java.util.Objects.requireNonNull;

import io.millrace.load.Destination;
import io.millrace.load.Routing;
import io.millrace.load.Servers;
import io.millrace.load.check.LoadChecks;
import io.millrace.load.clickhouse.ServerRun;
import io.millrace.load.mend.Sweep;
import io.millrace.load.table.Catalog;
import io.millrace.load.table.Table;
import io.millrace.load.table.Tables;
import io.millrace.schemas.Finding;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.Patience;
import io.millrace.schemas.Preflight;
import io.millrace.schemas.Restart;
import io.millrace.schemas.control.Reporter;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.kafka.KafkaClients;
import io.millrace.schemas.pipeline.TableName;
import io.millrace.schemas.types.Shape;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the tables of every announced topic in being. A table that cannot be made holds back only
 * its own collections. Not thread-safe, apart from {@link #problem}.
 */
final class Opener implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Opener.class);
  private static final long VERIFY_EVERY_MILLIS = 2000;
  private static final long RETRY_AFTER_MILLIS = 10_000;

  /** A look ends after this long, so that the first of many tables load while the rest are made. */
  private static final long LOOK_MILLIS = 1000;

  private static final String ABOUT = "table";

  /**
   * What a look found.
   *
   * @param newWatches for each opened topic that has no splits yet, or has other tables than before
   */
  record Result(Map<String, Opening> openings, Map<String, Watch> newWatches) {}

  /** A table that has been made ready for these topics. */
  private record Ready(Table table, List<TopicEntry> topics) {}

  private record Held(
      String reason,
      boolean harmless,
      List<TopicEntry> topics,
      List<Shape.Document> shapes,
      long atMillis) {}

  private final Servers servers;
  private final Reporter reporter;
  private final Map<String, Watch> watches;
  private final Routing routing;
  private final Catalog catalog;
  private final Map<TableName, Ready> ready = new HashMap<>();
  private final Map<TableName, Held> held = new HashMap<>();
  private Map<Namespace, TopicEntry> topics = Map.of();
  private Map<Destination, List<Namespace>> tables = Map.of();
  private Map<String, Opening> openings = Map.of();
  private Map<TableName, String> revisions = Map.of();
  private final Rekeys rekeys;
  private @Nullable ServerRun server;
  private boolean checked;
  private boolean changed;
  private boolean settled;
  private long verifiedAtMillis;
  private long verifiedAtStart;
  private volatile Optional<String> problem = Optional.empty();

  Opener(Servers servers, Reporter reporter, Map<String, Watch> watches) {
    this.servers = servers;
    this.reporter = reporter;
    this.watches = watches;
    routing = new Routing(servers.pipeline());
    catalog = new Catalog(servers.clickHouse());
    rekeys = new Rekeys(servers);
  }

  Optional<String> problem() {
    return problem;
  }

  /** {@code starts} has changed if a reader has restarted, perhaps because a table has. */
  Result look(long starts) {
    if (!checked) {
      Preflight.await(this::checks);
      checked = true;
    }
    if (settled) {
      // A look costs in proportion to the topics, so with many it comes less often.
      Patience.sleep(Math.min(LOOK_MILLIS, topics.size()));
    }
    servers.control().refresh().requireOnward();
    Map<Namespace, TopicEntry> announced = servers.topics();
    if (!announced.equals(topics)) {
      topics = announced;
      tables = routing.byTable(topics.keySet());
      changed = true;
    }
    long now = System.currentTimeMillis();
    if (starts != verifiedAtStart || now - verifiedAtMillis > VERIFY_EVERY_MILLIS) {
      verifiedAtStart = starts;
      verifiedAtMillis = now;
      followServer();
      forgetChanged();
    }
    for (Map.Entry<Destination, List<Namespace>> table : tables.entrySet()) {
      Ready known = ready.get(table.getKey().name());
      boolean current = known != null && known.topics.equals(topicsOf(table.getValue()));
      if (!current && System.currentTimeMillis() - now < LOOK_MILLIS) {
        open(table.getKey(), table.getValue());
      }
    }
    settled = !changed;
    if (changed) {
      openings = openings();
      changed = false;
    }
    return new Result(openings, newWatches());
  }

  /** Schemas come from the control topic, so load does not wait for the registry. */
  private List<Finding> checks() {
    List<Finding> findings = LoadChecks.withoutRegistry(servers.pipeline());
    problem =
        findings.stream()
            .filter(finding -> finding.level() == Finding.Level.UNREACHABLE)
            .map(finding -> "waiting for " + finding.subject() + ": " + finding.message())
            .findFirst();
    return findings;
  }

  /** Readers check their tables against their receipts whenever another process answers. */
  private void followServer() {
    ServerRun known = server;
    if (known != null
        && ready.values().stream().allMatch(it -> it.table.hasReplicas())
        && !ready.isEmpty()) {
      return;
    }
    ServerRun now = servers.serverRun();
    if (known != null && known.isSameAs(now)) {
      return;
    }
    if (known != null
        && !now.isRestartOf(known)
        && ready.values().stream().anyMatch(it -> !it.table.hasReplicas())) {
      String news =
          "Another ClickHouse server answers at %s. Load fills the tables there, and leaves those of the earlier one behind."
              .formatted(servers.pipeline().sink().endpoints().get(0));
      LOG.warn("{}", news);
      reporter.failed(news);
    }
    server = now;
    changed |= ready.values().removeIf(it -> !it.table.hasReplicas());
  }

  /** A table is opened again after any change to it or its view, whoever made that. */
  private void forgetChanged() {
    if (!ready.isEmpty()) {
      Set<String> databases =
          ready.keySet().stream().map(TableName::database).collect(Collectors.toSet());
      Map<TableName, String> before = revisions;
      revisions = servers.untilDone(() -> catalog.revisions(databases));
      Predicate<TableName> same =
          name -> before.containsKey(name) && before.get(name).equals(revisions.get(name));
      changed |=
          ready
              .entrySet()
              .removeIf(
                  known ->
                      !same.test(known.getKey()) || !same.test(known.getValue().table.storage()));
    }
  }

  private void open(Destination destination, List<Namespace> collections) {
    List<TopicEntry> entries = topicsOf(collections);
    List<Shape.Document> shapes = servers.shapesOf(entries);
    Held last = held.get(destination.name());
    long now = System.currentTimeMillis();
    if (last != null
        && !rekeys.hasEnded(destination.name())
        && last.topics.equals(entries)
        && last.shapes.equals(shapes)
        && now - last.atMillis < RETRY_AFTER_MILLIS) {
      return;
    }
    // Otherwise the table would be frozen with no columns.
    if (servers.pipeline().job().frozenTables()
        && shapes.stream().allMatch(shape -> shape.fields().isEmpty())
        && areEmpty(entries)) {
      held.put(destination.name(), new Held("it has no documents yet", true, entries, shapes, now));
      return;
    }
    try {
      Table table = rekeys.open(destination.name(), () -> servers.open(destination, entries));
      ready.put(destination.name(), new Ready(table, entries));
      held.remove(destination.name());
      collections.forEach(collection -> reporter.of(collection).clear(ABOUT));
    } catch (MillraceException e) {
      ready.remove(destination.name());
      // An empty collection that lacks a key's field is no fault.
      boolean harmless = e instanceof Tables.NotYet && areEmpty(entries);
      String reason = String.valueOf(e.getMessage());
      held.put(destination.name(), new Held(reason, harmless, entries, shapes, now));
      if (!harmless) {
        collections.forEach(collection -> reporter.of(collection).error(ABOUT, reason));
      }
    }
    changed = true;
    problem = held.values().stream().filter(it -> !it.harmless).map(Held::reason).findFirst();
  }

  private List<TopicEntry> topicsOf(List<Namespace> collections) {
    return collections.stream().map(it -> requireNonNull(topics.get(it))).toList();
  }

  private boolean areEmpty(List<TopicEntry> entries) {
    List<TopicPartition> partitions =
        entries.stream().flatMap(it -> it.topicPartitions().stream()).toList();
    return servers
        .patience()
        .call(KafkaClients.SERVER, () -> Backlog.ends(servers.control().admin(), partitions))
        .values()
        .stream()
        .allMatch(end -> end == 0);
  }

  private Map<String, Opening> openings() {
    Map<String, Opening> opened = new HashMap<>();
    topics.forEach(
        (collection, topic) -> {
          List<Destination> wanted = routing.of(collection);
          List<Opening.Target> targets =
              tablesOf(wanted).map(table -> Opening.Target.of(table, topic)).toList();
          if (targets.size() == wanted.size()) {
            opened.put(
                collection.toString(),
                new Opening(
                    topic, targets, tablesOf(wanted).allMatch(Table::hasReplicas) ? null : server));
          }
        });
    return Map.copyOf(opened);
  }

  private Stream<Table> tablesOf(List<Destination> destinations) {
    return destinations.stream()
        .flatMap(it -> Stream.ofNullable(ready.get(it.name())))
        .map(Ready::table);
  }

  /** Asked before any reader has the topic, so the rows that it finds are from an earlier time. */
  private Map<String, Watch> newWatches() {
    Map<String, Watch> fresh = new HashMap<>();
    openings.forEach(
        (collection, opening) -> {
          TopicEntry topic = opening.topic();
          Watch watch = watches.get(collection);
          Set<String> before =
              watch == null || !watch.topicId().equals(topic.logId()) ? null : watch.tables();
          Set<String> names =
              opening.targets().stream()
                  .map(Opening.Target::name)
                  .collect(Collectors.toCollection(TreeSet::new));
          if (!names.equals(before)) {
            boolean hasRows =
                tablesOf(routing.of(topic.namespace()))
                    .filter(
                        table ->
                            before == null
                                || !before.contains(table.destination().name().toString()))
                    .anyMatch(table -> table.isMirror() && hasRows(table, topic));
            fresh.put(collection, Watch.first(topic, names, hasRows, System.currentTimeMillis()));
          }
        });
    return fresh;
  }

  /** A table that has just gone is opened again, and what takes its place may have rows. */
  private boolean hasRows(Table table, TopicEntry topic) {
    try {
      return Sweep.hasRows(servers, table, topic);
    } catch (Restart gone) {
      return true;
    }
  }

  @Override
  public void close() {
    rekeys.close();
  }
}
