package io.millrace.load.repair;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.route.Destination;
import io.millrace.load.table.Ddl;
import io.millrace.load.table.IdColumn;
import io.millrace.load.table.Role;
import io.millrace.load.table.Table;
import io.millrace.load.table.TableCatalog;
import io.millrace.load.table.TableManager;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.runtime.registry.Subjects;
import io.millrace.runtime.retry.Backoff;
import io.millrace.runtime.retry.RestartException;
import io.millrace.runtime.retry.Threads;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.names.Names;
import java.time.Clock;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Migrates, one at a time and in the background, each table that needs types or keys which no
 * {@code ALTER} can give it. One that Kafka can fill again is {@linkplain Replay replayed} while
 * load goes on writing to it. Any other is {@linkplain TableCopy copied} while its changes wait.
 * Copies come first, since the end of a replay can restart the job. For one thread, apart from
 * {@link #problem}.
 */
public final class MigrationScheduler implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(MigrationScheduler.class);
  private static final String ABOUT = "migration";

  /** After a copy that failed, the table is loaded for this long, or three times what that took. */
  private static final Duration MIN_COPY_PAUSE = Duration.ofMinutes(10);

  /** What is known of one table. */
  private static final class State {
    final Backoff attempts = new Backoff(Duration.ofSeconds(10), Duration.ofHours(1));
    final Backoff idChecks = new Backoff(Duration.ofSeconds(10), Duration.ofMinutes(2));

    /** By topic, the last version of its schema that has been seen. */
    final Map<String, Integer> versions = new HashMap<>();

    /** It gives whether it has failed. */
    @Nullable Future<Boolean> work;

    boolean holdsChanges;
    long startedAtMillis;
    long copyAgainAtMillis;

    /** Whether a reader may have been told of it since the job started. */
    boolean loading;

    /** Whether to look again, though neither it nor its schemas change. */
    boolean unsettled;
  }

  private final Pipeline pipeline;
  private final ClickHouse clickHouse;
  private final ControlTopic control;
  private final Subjects subjects;
  private final StatusReporter reporter;
  private final Clock clock;
  private final TableManager tables;
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(Threads.daemons("migrate"));

  private final Map<TableName, State> states = new HashMap<>();
  private final Map<TableName, String> failures = new ConcurrentHashMap<>();
  private Future<Boolean> lastWork = CompletableFuture.completedFuture(false);

  public MigrationScheduler(
      Pipeline pipeline,
      ClickHouse clickHouse,
      ControlTopic control,
      Subjects subjects,
      StatusReporter reporter,
      Clock clock) {
    this.pipeline = pipeline;
    this.clickHouse = clickHouse;
    this.control = control;
    this.subjects = subjects;
    this.reporter = reporter;
    this.clock = clock;
    tables = new TableManager(pipeline.job(), clickHouse);
  }

  /** A table that could not be migrated gives wrong answers, so the job is not healthy. */
  public Optional<String> problem() {
    return failures.values().stream().findFirst();
  }

  /** Whether a table is being copied, so that nothing may change it or write to it. */
  public boolean isCopying(TableName name) {
    State state = states.get(name);
    return state != null && state.holdsChanges && state.work != null && !state.work.isDone();
  }

  /**
   * Starts whatever a table needs. Call it often, and before a reader is told of the table.
   *
   * @param changed whether the table has been described again since the last call
   * @throws RestartException if it has to be copied, and readers have to stop first
   */
  public void consider(Table table, List<TopicEntry> topics, boolean changed) {
    TableName name = table.destination().name();
    State state = states.computeIfAbsent(name, unused -> new State());
    state.unsettled |= changed;
    for (TopicEntry topic : topics) {
      for (int seen = state.versions.getOrDefault(topic.topic(), 0);
          subjects.hasAfter(topic, seen);
          seen++) {
        state.versions.put(topic.topic(), seen + 1);
        state.unsettled = true;
      }
    }
    long now = clock.millis();
    if (state.work != null && state.work.isDone()) {
      boolean failed = Threads.await(state.work);
      state.work = null;
      if (failed) {
        state.unsettled = true;
        state.attempts.taken(now);
        state.loading = true;
        long pause = Math.max(MIN_COPY_PAUSE.toMillis(), 3 * (now - state.startedAtMillis));
        state.copyAgainAtMillis = state.holdsChanges ? now + pause : 0;
      }
    }
    boolean due = state.attempts.isDue(now) && now >= state.copyAgainAtMillis;
    if (due && state.work == null && state.unsettled && (!state.loading || lastWork.isDone())) {
      Optional<String> need = tables.migrationNeeded(table, subjects.latestShapes(topics));
      state.unsettled = need.isPresent();
      if (need.isPresent()) {
        start(state, table, topics, need.get());
      } else if (failures.remove(name) != null) {
        topics.forEach(topic -> reporter.of(topic.namespace()).clear(ABOUT));
      }
    }
    if (due
        && state.loading
        && lastWork.isDone()
        && state.work == null
        && table.isMirror()
        && table.ids().filter(IdColumn::mayNarrow).isPresent()
        && state.idChecks.isDue(now)) {
      state.idChecks.taken(now);
      submit(state, false, table, topics, () -> narrowIds(table, topics));
    }
    state.loading |= !isCopying(name);
  }

  /** Forgets the tables that load no longer feeds. */
  public void retainAll(Set<TableName> names) {
    states
        .entrySet()
        .removeIf(
            it ->
                !names.contains(it.getKey())
                    && (it.getValue().work == null || it.getValue().work.isDone()));
    failures.keySet().retainAll(names);
  }

  /** Drops what a kill has left of a migration, unless one is under way. */
  public void dropLeftover(Table table) {
    State state = states.get(table.destination().name());
    if (state == null || state.work == null) {
      drop(table);
    }
  }

  private void start(State state, Table table, List<TopicEntry> topics, String need) {
    boolean replayable = isReplayable(table, topics);
    if (replayable && !state.loading) {
      // The next look finds out whether any table has to be copied first.
      return;
    }
    if (!replayable && state.loading) {
      throw new RestartException(
          "%s has to be copied, since %s.".formatted(table.destination().name(), need));
    }
    submit(state, !replayable, table, topics, () -> migrate(table, topics, need, replayable));
  }

  /** A replay would give a column that the user has added other values. */
  private boolean hasUsersColumn(Table table, List<TopicEntry> topics) {
    Set<String> ours = new HashSet<>(table.options().columns().keySet());
    ours.add(IdColumn.FIELDS);
    subjects
        .latestShapes(topics)
        .forEach(shape -> shape.fields().keySet().forEach(field -> ours.add(Names.column(field))));
    return table.columns().stream()
        .anyMatch(
            it -> it.isStored() && table.roleOf(it) == Role.FIELD && !ours.contains(it.name()));
  }

  private boolean isReplayable(Table table, List<TopicEntry> topics) {
    try {
      return table.isMirror()
          && !hasUsersColumn(table, topics)
          && Replay.whyIrreplaceable(clickHouse, control, table, topics).isEmpty();
    } catch (RestartException gone) {
      return true;
    }
  }

  private void submit(
      State state, boolean holdsChanges, Table table, List<TopicEntry> topics, Runnable work) {
    state.holdsChanges = holdsChanges;
    state.startedAtMillis = clock.millis();
    lastWork =
        thread.submit(
            () -> {
              try {
                work.run();
              } catch (RestartException replaced) {
                // Discovery sees what has become of the table.
                drop(table);
                Threads.sleep(1000);
              } catch (MillraceException e) {
                drop(table);
                String failure =
                    "%s keeps its types and keys, so some answers may be wrong. %s Load tries again."
                        .formatted(table.destination().name(), e.getMessage());
                failures.put(table.destination().name(), failure);
                topics.forEach(topic -> reporter.of(topic.namespace()).error(ABOUT, failure));
                return true;
              } finally {
                topics.forEach(topic -> reporter.of(topic.namespace()).warnings(ABOUT, List.of()));
              }
              return false;
            });
    state.work = lastWork;
  }

  private void narrowIds(Table table, List<TopicEntry> topics) {
    if (!Replay.liveIds(clickHouse, table).equals(table.ids().orElseThrow())
        && isReplayable(table, topics)) {
      migrate(table, topics, "its ids have one type again", true);
    }
  }

  private void migrate(Table seen, List<TopicEntry> topics, String need, boolean replayable) {
    // Only `replay` applies the file's other options.
    Destination asMade = new Destination(seen.destination().name(), seen.options());
    Table table = new TableCatalog(clickHouse).require(asMade, seen.storage());
    if (!table.id().equals(seen.id())) {
      return;
    }
    String news = "%s is being rebuilt, since %s.".formatted(asMade.name(), need);
    LOG.info("{}", news);
    topics.forEach(topic -> reporter.of(topic.namespace()).warnings(ABOUT, List.of(news)));
    drop(table);
    if (replayable) {
      Replay.migrate(
          pipeline,
          control,
          clickHouse,
          table,
          live ->
              live.token().equals(table.token())
                  && live.customizations().equals(table.customizations())
                  && !hasUsersColumn(live, topics));
    } else {
      TableCopy.run(
          clickHouse, tables, table, subjects.latestShapes(topics), pipeline.job().zone());
    }
    LOG.info("{} has been rebuilt", asMade.name());
  }

  private void drop(Table table) {
    try {
      clickHouse.executeWithRetry(
          new Ddl(clickHouse.cluster()).drop(table.destination().migration()));
    } catch (MillraceException e) {
      LOG.warn("Cannot drop {}: {}", table.destination().migration(), e.getMessage());
    }
  }

  @Override
  public void close() {
    thread.shutdownNow();
  }
}
