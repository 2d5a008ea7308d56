package io.millrace.load.tune;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.JsonNode;
import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.clickhouse.ClickHouseProcess;
import io.millrace.load.clickhouse.ServerError;
import io.millrace.load.table.Ddl;
import io.millrace.load.table.DeletionVector;
import io.millrace.load.table.Table;
import io.millrace.load.table.TableCatalog;
import io.millrace.load.table.TableManager;
import io.millrace.runtime.config.JobSettings;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.SinkSettings;
import io.millrace.runtime.retry.Backoff;
import io.millrace.runtime.retry.RestartException;
import io.millrace.runtime.retry.Threads;
import io.millrace.runtime.retry.Timer;
import io.millrace.runtime.retry.UnavailableException;
import io.millrace.runtime.sql.Sql;
import io.millrace.schemas.MillraceException;
import java.io.UncheckedIOException;
import java.time.Clock;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Looks at the tables, and gives one at a time to a second thread for whatever takes long. So a
 * view can go back to {@code FINAL} even while a mutation is stuck. What fails is tried later.
 */
public final class TableTuner implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(TableTuner.class);

  /** Giving up on a mutation would not end it, and the next would only queue behind it. */
  private static final Duration TIMEOUT = Duration.ofHours(2);

  /** A table that grows faster is being filled, and is left alone until that has ended. */
  private static final long FILLING_ROWS_PER_SECOND = 10_000;

  private static final Duration QUIET = Duration.ofSeconds(5);
  private static final Duration AUDIT_EVERY = Duration.ofMinutes(10);

  /** What is known of one incarnation of a table. Both threads write it, at different times. */
  private static final class State {
    final Timer sinceFilling = Timer.start(QUIET);
    final Timer sinceRound = Timer.start(Duration.ZERO);
    final Backoff failures = new Backoff(Duration.ofSeconds(5), Duration.ofMinutes(10));
    volatile Duration roundTook = Duration.ZERO;
    volatile Timer audit = Timer.expired(AUDIT_EVERY);
    volatile long sampledRows;
    long rows;

    /** When it was first seen, or last compacted. */
    long compactedRows;

    Future<?> work = CompletableFuture.completedFuture(null);

    State(long rows) {
      this.rows = rows;
      compactedRows = rows;
    }
  }

  private final ClickHouse clickHouse;
  private final ClickHouse slow;
  private final PurgeSchedule purges;
  private final JobSettings job;
  private final SinkSettings.DeletionVectors vectors;
  private final Clock clock;
  private final ExecutorService worker =
      Executors.newSingleThreadExecutor(Threads.daemons("tune-work"));
  private final Map<String, State> states = new HashMap<>();
  private final Timer sinceLook = Timer.start(Duration.ofSeconds(2));

  private @Nullable ClickHouseProcess server;
  private boolean sharesSnapshots;

  public TableTuner(Pipeline pipeline, ClickHouse clickHouse, PurgeSchedule purges, Clock clock) {
    this.purges = purges;
    this.clickHouse = clickHouse;
    this.clock = clock;
    slow = clickHouse.withTimeout(TIMEOUT);
    job = pipeline.job();
    vectors = pipeline.sink().deletionVectors();
  }

  /** Call it every second or two, from one thread. */
  public void look(List<Table> provisioned) {

    List<Table> ours = provisioned.stream().filter(it -> it.ids().isPresent()).toList();
    if (ours.isEmpty() || !sinceLook.isExpiredFor(ours.size())) {
      return;
    }
    purges.follow(ours);
    Map<String, Long> rows;
    try {
      followServer();
      rows = rowsById(ours);
    } catch (ServerError | UncheckedIOException | MillraceException unavailable) {
      // Discovery and the writers meet the same, and report it.
      return;
    }
    double seconds = sinceLook.elapsed().toMillis() / 1000.0;
    sinceLook.reset();
    states.keySet().retainAll(rows.keySet());
    for (Table table : ours) {
      Long now = rows.get(table.id());
      if (now != null) {
        State state = states.computeIfAbsent(table.id(), unused -> new State(now));
        if (now - state.rows > FILLING_ROWS_PER_SECOND * seconds) {
          state.sinceFilling.reset();
        }
        state.rows = now;
        attempt(table, state, () -> tune(table, state));
      }
    }
  }

  private void followServer() {
    ClickHouseProcess now = ClickHouseProcess.of(clickHouse);
    if (server == null || !server.isSameAs(now)) {
      String sql = "SELECT 1 FROM system.settings WHERE name = %s AND value = '1'";
      sharesSnapshots =
          !clickHouse.rows(sql.formatted(Sql.text(DeletionVector.SHARED_SNAPSHOT))).isEmpty();
      states.values().forEach(state -> state.audit = Timer.expired(AUDIT_EVERY));
      server = now;
    }
  }

  private Map<String, Long> rowsById(List<Table> tables) {
    Set<String> databases = tables.stream().map(it -> it.storage().database()).collect(toSet());
    Map<String, Long> rows = new HashMap<>();
    clickHouse
        .rows(
            "SELECT uuid, total_rows FROM system.tables WHERE database IN (%s)"
                .formatted(Sql.texts(databases)))
        .forEach(row -> rows.put(row.path("uuid").asText(), row.path("total_rows").asLong()));
    return rows;
  }

  private void tune(Table table, State state) {
    boolean inUse = requireNonNull(table.stamp()).vector();
    boolean idle = state.work.isDone() && state.failures.isDue(clock.millis());
    boolean mayWork = idle && state.sinceFilling.isExpired();
    if (idle) {
      // A defect in the other thread fails the job.
      Threads.await(state.work);
    }
    // Even a table that never stops growing has its turn.
    if (idle && purges.isDue(table)) {
      submit(table, state, () -> purges.run(slow, table));
      return;
    }
    if (!inUse && !mayWork) {
      return;
    }
    Optional<VectorPolicy.Census> census =
        wantsVector(table, state.rows, inUse) ? Optional.of(census(table)) : Optional.empty();
    boolean usable = census.filter(it -> VectorPolicy.isUsable(it, inUse)).isPresent();
    TableManager tables = new TableManager(job, clickHouse);
    VectorKeeper keeper = new VectorKeeper(slow, tables, table);
    long rows = state.rows;
    if (inUse && !usable) {
      new VectorKeeper(clickHouse, tables, table).use(false);
    } else if (mayWork && VectorPolicy.isCompactionDue(rows, state.compactedRows)) {
      state.compactedRows = rows;
      submit(table, state, () -> compact(table));
    } else if (idle && usable && (!inUse || state.audit.isExpired())) {
      submit(table, state, () -> auditAndUse(keeper, state));
    } else if (mayWork && rows >= Math.max(Dictionaries.MIN_ROWS, 2 * state.sampledRows)) {
      submit(
          table,
          state,
          () -> {
            indexAndEncode(table, tables);
            state.sampledRows = rows;
          });
    } else if (mayWork
        && census
            .filter(it -> VectorPolicy.isRoundDue(it, state.sinceRound.elapsed(), state.roundTook))
            .isPresent()) {
      submit(table, state, () -> round(keeper, census.get().unsettled(), state));
    }
  }

  private void indexAndEncode(Table seen, TableManager tables) {
    Table table = new TableCatalog(clickHouse).current(seen);
    RangeIndexes.missingFrom(table)
        .ifPresent(change -> slow.execute(new Ddl(slow.cluster()).mutate(table, change)));
    if (!job.frozenTables()) {
      new Dictionaries(slow, tables).apply(table);
    }
  }

  /** It needs a privilege that load can do without. */
  private void compact(Table table) {
    if (!table.hasReplicas() && mergedRows(table) >= VectorPolicy.MIN_MERGED_ROWS / 2) {
      slow.execute(
          "OPTIMIZE TABLE %s FINAL SETTINGS optimize_skip_merged_partitions = 1"
              .formatted(Sql.name(table.storage())));
    }
  }

  private boolean wantsVector(Table table, long rows, boolean inUse) {
    return sharesSnapshots
        && DeletionVector.suits(table)
        && DeletionVector.hasColumns(table)
        && switch (vectors) {
          case NEVER -> false;
          case ALWAYS -> true;
          case AUTO ->
              VectorPolicy.paysOff(rows, rows, inUse)
                  && VectorPolicy.paysOff(rows, mergedRows(table), inUse);
        };
  }

  private long mergedRows(Table table) {
    return clickHouse
        .rows(new DeletionVector(table.storage()).overlap())
        .get(0)
        .path("merged")
        .asLong();
  }

  private VectorPolicy.Census census(Table table) {
    JsonNode row = clickHouse.rows(new DeletionVector(table.storage()).census()).get(0);
    return new VectorPolicy.Census(
        row.path("unsettled").asLong(), row.path("late").asLong(), row.path("old").asLong());
  }

  private static void auditAndUse(VectorKeeper keeper, State state) {
    if (keeper.audit()) {
      keeper.use(true);
      state.audit = Timer.start(AUDIT_EVERY);
    }
  }

  private static void round(VectorKeeper keeper, long unsettled, State state) {
    Timer timer = Timer.start(Duration.ZERO);
    keeper.round(unsettled);
    // The first round of a table says nothing about the next.
    state.roundTook = timer.elapsed().dividedBy(1 + unsettled / VectorPolicy.MIN_MERGED_ROWS);
    state.sinceRound.reset();
  }

  private void submit(Table table, State state, Runnable task) {
    state.work = worker.submit(() -> attempt(table, state, task));
  }

  private void attempt(Table table, State state, Runnable task) {
    try {
      task.run();
    } catch (UnavailableException | UncheckedIOException | MillraceException | RestartException e) {
      long now = clock.millis();
      if (state.failures.isDue(now)) {
        state.failures.taken(now);
        LOG.info(
            "Could not tune {} for queries, and will try again: {}",
            table.destination().name(),
            e.getMessage());
      }
    }
  }

  @Override
  public void close() {
    worker.shutdownNow();
    slow.close();
  }
}
