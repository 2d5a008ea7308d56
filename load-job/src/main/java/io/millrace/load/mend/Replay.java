package io.millrace.load.mend;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import io.millrace.load.Destination;
import io.millrace.load.Routing;
import io.millrace.load.Servers;
import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.clickhouse.Sql;
import io.millrace.load.table.Ddl;
import io.millrace.load.table.Table;
import io.millrace.load.table.TableChecks;
import io.millrace.load.table.Tables;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.Patience;
import io.millrace.schemas.Restart;
import io.millrace.schemas.control.TopicEntry;
import io.millrace.schemas.pipeline.Pipeline;
import io.millrace.schemas.pipeline.TableName;
import io.millrace.schemas.types.Shape;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Rebuilds a table from Kafka. It needs neither MongoDB nor Flink, and readers and the load job go
 * on meanwhile. Nothing that they see changes until one atomic exchange at the end, so it can be
 * killed at any point.
 */
public final class Replay {
  private static final Duration PATIENCE = Duration.ofMinutes(1);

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

  private final Servers servers;
  private final Ddl ddl;
  private final Destination destination;
  private final TableName routed;
  private final Progress progress;

  private Replay(Servers servers, TableName routed, Destination destination, Progress progress) {
    this.servers = servers;
    this.routed = routed;
    this.destination = destination;
    this.progress = progress;
    ddl = new Ddl(servers.pipeline().sink().cluster());
  }

  /**
   * Replays the collections that are routed to a table.
   *
   * @param into another table to fill under the same options, leaving the first alone
   * @throws MillraceException if it is refused, or a server stays down for a minute
   */
  public static Result run(
      Pipeline pipeline, TableName table, @Nullable TableName into, Progress progress) {
    try (Servers servers = Servers.open(pipeline, Patience.upTo(PATIENCE))) {
      servers.control().refresh();
      Map<Destination, List<Namespace>> tables =
          new Routing(pipeline).byTable(servers.topics().keySet());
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
      return new Replay(servers, table, destination, progress).run();
    } catch (Restart e) {
      throw new MillraceException(
          e.getMessage() + " Wait for any other replay of this table to end, then replay again.",
          e);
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
    String name = into.name().table();
    if (name.endsWith(Destination.STORAGE_SUFFIX)
        || name.endsWith(Destination.REBUILD_SUFFIX)
        || routed.stream().anyMatch(it -> it.name().equals(into.name()))) {
      throw new MillraceException(
          "The pipeline itself uses the name %s. Give --into another.".formatted(into.name()));
    }
  }

  private Result run() {
    long start = System.nanoTime();
    Optional<Table> old = servers.describe(destination, destination.storage()).table();
    old.ifPresent(TableChecks::requireUsable);
    boolean rebuild = old.map(Table::isMirror).orElse(true);
    long rows = rebuild ? rebuild(old) : addTo(old.orElseThrow());
    return new Result(
        destination.name(), rows, rebuild, Duration.ofNanos(System.nanoTime() - start));
  }

  private long addTo(Table table) {
    if (!table.isReplacing()
        && !servers.rows("SELECT 1 FROM " + Sql.name(table.storage()) + " LIMIT 1").isEmpty()) {
      throw new MillraceException(
          "%s is your own table, is not empty and does not replace rows, so a replay would repeat them. Empty it, or replay --into another table."
              .formatted(destination.name()));
    }
    List<TopicEntry> topics = topics();
    try (Filling filling = new Filling(servers, servers.open(destination, topics), progress)) {
      filling.follow(topics);
      catchUp(filling);
      return filling.rows();
    }
  }

  private long rebuild(Optional<Table> old) {
    List<TopicEntry> topics = topics();
    List<Shape.Document> shapes = servers.shapesOf(topics);
    old.ifPresent(table -> requireReplaceable(table, topics));
    TableName rebuild = clearRebuildTable();
    Tables tables = servers.tables();
    servers
        .patience()
        .run(
            ClickHouse.SERVER,
            () ->
                old.ifPresentOrElse(
                    table -> tables.createLike(table, rebuild, shapes),
                    () -> tables.create(destination, rebuild, shapes)));
    Table fresh = describe(rebuild).orElseThrow(() -> Tables.replaced(destination));
    Exchange exchange = new Exchange(servers, fresh);
    long rows;
    Hold hold = new Hold(servers, destination);
    Progress holding =
        (done, total) -> {
          hold.keep();
          progress.advanced(done, total);
        };
    try (Filling filling = new Filling(servers, fresh, holding)) {
      filling.follow(topics);
      catchUp(filling);
      // Once the old table stands still, the new one can draw level, with any collection that has
      // joined meanwhile. So no reader sees a row vanish or go back in time.
      hold.during(
          () -> {
            filling.follow(topics());
            filling.round();
            recordFilling(fresh, filling);
          });
      rows = filling.rows();
    }
    exchange.run(Table::isMirror);
    servers.open(destination, topics());
    return rows;
  }

  /** Drops what a killed replay has left, and returns a name that is free. */
  private TableName clearRebuildTable() {
    TableName spare = destination.scratch("rebuild");
    servers.execute(ddl.drop(spare));
    if (describe(destination.rebuild()).filter(it -> !it.isLeftByAReplay()).isPresent()) {
      return spare;
    }
    servers.execute(ddl.drop(destination.rebuild()));
    return destination.rebuild();
  }

  /** The rebuilt table has only what these topics have, so nothing else may be in the old one. */
  private void requireReplaceable(Table old, List<TopicEntry> topics) {
    String ours = Sql.texts(topics.stream().map(topic -> topic.namespace().toString()).toList());
    String strangers =
        "SELECT _source FROM %s%s WHERE _deleted = 0 AND _source NOT IN (%s) LIMIT 1";
    if (!servers.rows(strangers.formatted(Sql.name(old.storage()), "", ours)).isEmpty()) {
      for (JsonNode row :
          servers.rows(strangers.formatted(Sql.name(old.storage()), " FINAL", ours))) {
        String source = row.path("_source").asText();
        throw new MillraceException(
            "%s has rows of %s, which this pipeline does not route there, so a replay would lose them. Replay --into another table, or first run: DELETE FROM %s WHERE _source = %s"
                .formatted(destination.name(), source, Sql.name(old.storage()), Sql.text(source)));
      }
    }
    for (TopicEntry topic : topics) {
      if (Sweep.awaitsResync(servers, old, topic)) {
        throw new MillraceException(
            "%s has rows from before the topic %s, and capture has not finished filling it. %s"
                .formatted(
                    destination.name(),
                    topic.topic(),
                    Sweep.isPartial(servers, topic)
                        ? "It began without the collection's documents, so first run `millrace resync FILE %s`, with no snapshot filter."
                            .formatted(topic.namespace())
                        : "Replay once `millrace status` shows that the resync has ended."));
      }
    }
  }

  private static void catchUp(Filling filling) {
    long before = Long.MAX_VALUE;
    for (long offsets = filling.round();
        offsets > CAUGHT_UP_OFFSETS && offsets < before;
        offsets = filling.round()) {
      before = offsets;
    }
  }

  private void recordFilling(Table fresh, Filling filling) {
    servers.untilDone(
        () -> {
          Table table =
              describe(fresh.storage())
                  .filter(it -> it.token().equals(fresh.token()))
                  .orElseThrow(() -> Tables.replaced(destination));
          return servers
              .tables()
              .restamp(table, requireNonNull(table.stamp()).filledTo(filling.positions()));
        });
  }

  private Optional<Table> describe(TableName storage) {
    return servers.describe(destination, storage).table();
  }

  /** The topics that are routed to the table now. */
  private List<TopicEntry> topics() {
    servers.control().refresh();
    Routing routing = new Routing(servers.pipeline());
    return servers.topics().values().stream()
        .filter(
            topic ->
                routing.of(topic.namespace()).stream().anyMatch(it -> it.name().equals(routed)))
        .toList();
  }
}
