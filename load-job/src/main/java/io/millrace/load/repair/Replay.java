package io.millrace.load.repair;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.route.Destination;
import io.millrace.load.route.Routing;
import io.millrace.load.sink.RecordLoader;
import io.millrace.load.table.Ddl;
import io.millrace.load.table.IdColumn;
import io.millrace.load.table.IdKind;
import io.millrace.load.table.Table;
import io.millrace.load.table.TableCatalog;
import io.millrace.load.table.TableChecks;
import io.millrace.load.table.TableManager;
import io.millrace.load.table.TableProvisioner;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.runtime.registry.Registry;
import io.millrace.runtime.registry.Subjects;
import io.millrace.runtime.retry.RestartException;
import io.millrace.runtime.retry.Retrier;
import io.millrace.runtime.sql.Sql;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.names.Namespace;
import io.millrace.schemas.types.Shape;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Rebuilds a table from Kafka. It needs neither MongoDB nor Flink, and readers and the load job go
 * on meanwhile. Nothing that they see changes until one atomic exchange at the end, so it can be
 * killed at any point.
 */
public final class Replay {
  private static final Duration RETRY_LIMIT = Duration.ofMinutes(1);

  /** Catching up stops at a round that is this short, or is no shorter than the one before. */
  private static final long CAUGHT_UP_OFFSETS = 10_000;

  /** Hears how far a replay has come, several times a second. */
  public interface Progress {
    Progress NONE = (done, total) -> {};

    /** Both are offsets. The total grows as a busy topic does. */
    void advanced(long done, long total);
  }

  /**
   * What a replay did.
   *
   * @param rows one for each change that the topics still had, deletes too
   * @param rebuilt false if the table holds more than its topics, and so was only added to
   */
  public record Result(TableName table, long rows, boolean rebuilt, Duration took) {}

  private final Pipeline pipeline;
  private final Retrier retrier;
  private final ControlTopic control;
  private final ClickHouse clickHouse;
  private final Subjects subjects;
  private final TableManager tables;
  private final TableProvisioner provisioner;
  private final Destination destination;
  private final TableName routed;
  private final Progress progress;

  /** In a migration, whether the live table is still the one that it began with. */
  private @Nullable Predicate<Table> unchanged;

  private Replay(
      Pipeline pipeline,
      Retrier retrier,
      ControlTopic control,
      ClickHouse clickHouse,
      TableName routed,
      Destination destination,
      Progress progress) {
    this.pipeline = pipeline;
    this.retrier = retrier;
    this.control = control;
    this.clickHouse = clickHouse;
    this.routed = routed;
    this.destination = destination;
    this.progress = progress;
    subjects = new Subjects(control, new Registry(pipeline.kafka()), retrier);
    tables = new TableManager(pipeline.job(), clickHouse);
    provisioner = new TableProvisioner(clickHouse, tables, subjects, control);
  }

  /**
   * Replays the collections that are routed to a table.
   *
   * @param into another table to fill under the same options, leaving the first alone
   * @throws MillraceException if it is refused, or a server stays down for a minute
   */
  public static Result run(
      Pipeline pipeline, TableName table, @Nullable TableName into, Progress progress) {
    try (Retrier retrier = Retrier.upTo(RETRY_LIMIT);
        ClickHouse clickHouse = new ClickHouse(pipeline.sink(), retrier);
        ControlTopic control = ControlTopic.latest(pipeline, retrier)) {
      control.refresh();
      Map<Destination, List<Namespace>> tables =
          new Routing(pipeline).byTable(control.topics().all().keySet());
      Destination routed =
          tables.keySet().stream()
              .filter(it -> it.name().equals(table))
              .findFirst()
              .orElseThrow(() -> unknown(table, tables.keySet()));
      Destination destination = routed;
      if (into != null && !into.equals(table)) {
        destination = new Destination(into, routed.options());
        requireFree(destination, tables.keySet());
      }
      return new Replay(pipeline, retrier, control, clickHouse, table, destination, progress).run();
    } catch (RestartException e) {
      throw new MillraceException(
          e.getMessage() + " Wait for any other replay of this table to end, then replay again.",
          e);
    }
  }

  /**
   * Rebuilds a table for load itself, under the options that it was made with.
   *
   * @throws RestartException if something else has replaced or changed it meanwhile
   */
  static void migrate(
      Pipeline pipeline,
      ControlTopic control,
      ClickHouse clickHouse,
      Table table,
      Predicate<Table> unchanged) {
    try (Retrier retrier = Retrier.endless()) {
      Replay replay =
          new Replay(
              pipeline,
              retrier,
              control,
              clickHouse,
              table.destination().name(),
              table.destination(),
              Progress.NONE);
      replay.unchanged = unchanged;
      replay.rebuild(Optional.of(table));
    }
  }

  private static MillraceException unknown(TableName table, Set<Destination> tables) {
    List<String> names =
        tables.stream().map(it -> it.name().toString()).sorted().limit(20).toList();
    return new MillraceException(
        "No topic of this pipeline is routed to %s. %s"
            .formatted(
                table,
                names.isEmpty()
                    ? "It has no topics at all: check pipeline.name, and that capture has run."
                    : "Its tables include " + String.join(", ", names) + "."));
  }

  private static void requireFree(Destination into, Set<Destination> routed) {
    if (into.name().hasReservedSuffix()
        || routed.stream().anyMatch(it -> it.name().equals(into.name()))) {
      throw new MillraceException(
          "The pipeline itself uses the name %s. Give --into another.".formatted(into.name()));
    }
  }

  private Result run() {
    long start = System.nanoTime();
    Optional<Table> old = describe(destination.storage());
    old.ifPresent(TableChecks::requireUsable);
    boolean rebuild = old.map(Table::isMirror).orElse(true);
    long rows = rebuild ? rebuild(old) : addTo(old.orElseThrow());
    return new Result(
        destination.name(), rows, rebuild, Duration.ofNanos(System.nanoTime() - start));
  }

  private long addTo(Table table) {
    if (!table.isReplacing()
        && !clickHouse
            .rowsWithRetry("SELECT 1 FROM " + Sql.name(table.storage()) + " LIMIT 1")
            .isEmpty()) {
      throw new MillraceException(
          "%s is your own table, is not empty and does not replace rows, so a replay would repeat them. Empty it, or replay --into another table."
              .formatted(destination.name()));
    }
    List<TopicEntry> topics = topics();
    try (Backfill backfill =
        backfill(
            provisioner.provision(destination, topics, pipeline.sink().deletionVectors()),
            progress)) {
      backfill.follow(topics);
      catchUp(backfill);
      return backfill.rows();
    }
  }

  private long rebuild(Optional<Table> old) {
    List<TopicEntry> topics = topics();
    List<Shape.Document> shapes = subjects.latestShapes(topics);
    Predicate<Table> only = unchanged;
    old.flatMap(table -> whyIrreplaceable(clickHouse, control, table, topics))
        .ifPresent(
            why -> {
              throw only == null ? new MillraceException(why) : destination.replaced();
            });
    TableName rebuild = only == null ? clearRebuildTable() : destination.migration();
    clickHouse.runWithRetry(
        () ->
            old.ifPresentOrElse(
                table -> tables.createLike(table, rebuild, shapes),
                () -> tables.create(destination, rebuild, shapes)));
    Table fresh = describe(rebuild).orElseThrow(() -> destination.replaced());
    TableExchange exchange = new TableExchange(clickHouse, tables, fresh);
    long rows;
    InsertPause pause = new InsertPause(clickHouse, destination);
    Progress renewing =
        (done, total) -> {
          pause.keep();
          progress.advanced(done, total);
        };
    try (Backfill backfill = backfill(fresh, renewing)) {
      backfill.follow(topics);
      catchUp(backfill);
      narrowIds(backfill, fresh);
      // Once the old table stands still, the new one can catch up, with any collection that has
      // joined meanwhile. So no reader sees a row vanish or go back in time.
      pause.during(
          () -> {
            backfill.follow(topics());
            backfill.round();
            recordBackfill(fresh, backfill);
          });
      rows = backfill.rows();
    }
    try {
      exchange.run(live -> live.isMirror() && (only == null || only.test(live)));
    } catch (MillraceException refused) {
      pause.lift();
      throw refused;
    }
    provisioner.provision(destination, topics(), pipeline.sink().deletionVectors());
    return rows;
  }

  private Backfill backfill(Table table, Progress listener) {
    var part = new StatusReporter.Part(Pipeline.Side.LOAD, "replay", 0, 1);
    var unpublished =
        new StatusReporter(
            control, retrier, part, StatusReporter.GaugeRegistry.NONE, Clock.systemUTC());
    return new Backfill(
        control.brokers(),
        new RecordLoader(
            pipeline,
            clickHouse,
            control,
            subjects,
            unpublished,
            Clock.systemUTC(),
            unchanged == null ? 1 : 4,
            RecordLoader.Use.REPLAY),
        table,
        listener);
  }

  /** Drops what a killed replay has left, and returns a name that is free. */
  private TableName clearRebuildTable() {
    Ddl ddl = new Ddl(clickHouse.cluster());
    TableName spare = destination.scratch("rebuild");
    clickHouse.executeWithRetry(ddl.drop(spare));
    if (describe(destination.rebuild()).filter(it -> !it.isLeftByAReplay()).isPresent()) {
      return spare;
    }
    clickHouse.executeWithRetry(ddl.drop(destination.rebuild()));
    return destination.rebuild();
  }

  /** A topic keeps the ids of deleted documents for days, and their types should not count. */
  private void narrowIds(Backfill backfill, Table fresh) {
    Table table = describe(fresh.storage()).orElseThrow(destination::replaced);
    Set<IdKind> left = liveIds(clickHouse, table);
    if (!left.equals(table.ids().orElseThrow())) {
      clickHouse.retry(
          () ->
              tables.restamp(
                  new TableCatalog(clickHouse).require(destination, fresh.storage()),
                  requireNonNull(table.stamp()).withIds(left)));
      backfill.forgetTable();
    }
  }

  /** The kinds of id that a table still needs. It reads the table only if they may be fewer. */
  static Set<IdKind> liveIds(ClickHouse clickHouse, Table table) {
    Set<IdKind> kinds = table.ids().orElse(Set.of());
    if (!table.isMirror() || !IdColumn.mayNarrow(kinds)) {
      return kinds;
    }
    String sql =
        "SELECT DISTINCT _id_type AS t FROM %s FINAL WHERE _deleted = 0 LIMIT 2"
            .formatted(Sql.name(table.storage()));
    Set<IdKind> left =
        IdColumn.narrowed(
            kinds,
            new TableCatalog(clickHouse)
                .rowsOf(table.destination(), sql).stream()
                    .map(row -> row.path("t").asText())
                    .toList());
    return IdColumn.of(left) == IdColumn.TEXT ? kinds : left;
  }

  /** A rebuilt table has only what these topics have, so nothing else may be in the old one. */
  static Optional<String> whyIrreplaceable(
      ClickHouse clickHouse, ControlTopic control, Table old, List<TopicEntry> topics) {
    TableName name = old.destination().name();
    TableCatalog catalog = new TableCatalog(clickHouse);
    String ours = Sql.texts(topics.stream().map(topic -> topic.namespace().toString()).toList());
    String strangers =
        "SELECT _source FROM %s%s WHERE _deleted = 0 AND _source NOT IN (%s) LIMIT 1";
    if (!catalog
        .rowsOf(old.destination(), strangers.formatted(Sql.name(old.storage()), "", ours))
        .isEmpty()) {
      for (JsonNode row :
          catalog.rowsOf(
              old.destination(), strangers.formatted(Sql.name(old.storage()), " FINAL", ours))) {
        String source = row.path("_source").asText();
        return Optional.of(
            "%s has rows of %s, which this pipeline does not route there, so a replay would lose them. Replay --into another table, or first run: DELETE FROM %s WHERE _source = %s"
                .formatted(name, source, Sql.name(old.storage()), Sql.text(source)));
      }
    }
    for (TopicEntry topic : topics) {
      Sweep sweep = new Sweep(clickHouse, control, topic);
      if (sweep.awaitsResync(old)) {
        return Optional.of(
            "%s has rows from before the topic %s, and capture has not finished filling it. %s"
                .formatted(
                    name,
                    topic.topic(),
                    sweep.isPartial()
                        ? "It began without the collection's documents, so first run `millrace resync FILE %s`, with no snapshot filter."
                            .formatted(topic.namespace())
                        : "Replay once `millrace status` shows that the resync has ended."));
      }
    }
    return Optional.empty();
  }

  private static void catchUp(Backfill backfill) {
    long before = Long.MAX_VALUE;
    for (long offsets = backfill.round();
        offsets > CAUGHT_UP_OFFSETS && offsets < before;
        offsets = backfill.round()) {
      before = offsets;
    }
  }

  private void recordBackfill(Table fresh, Backfill backfill) {
    clickHouse.retry(
        () -> {
          Table table =
              describe(fresh.storage())
                  .filter(it -> it.token().equals(fresh.token()))
                  .orElseThrow(() -> destination.replaced());
          return tables.restamp(
              table, requireNonNull(table.stamp()).filledTo(backfill.positions()));
        });
  }

  private Optional<Table> describe(TableName storage) {
    return new TableCatalog(clickHouse).find(destination, storage);
  }

  /** The topics that are routed to the table now. */
  private List<TopicEntry> topics() {
    control.refresh();
    Routing routing = new Routing(pipeline);
    return control.topics().all().values().stream()
        .filter(
            topic ->
                routing.of(topic.namespace()).stream().anyMatch(it -> it.name().equals(routed)))
        .toList();
  }
}
