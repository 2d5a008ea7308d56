package io.millrace.load.table;

import static java.util.Objects.requireNonNull;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.clickhouse.ServerError;
import io.millrace.load.column.TypeMapping;
import io.millrace.load.route.Destination;
import io.millrace.runtime.config.JobSettings;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.retry.RestartException;
import io.millrace.runtime.retry.UnavailableException;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.types.Shape;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import org.bson.BsonDocument;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes and evolves tables: describe, plan, apply, and look again until nothing is left to do. Any
 * number of subtasks may do so at once. Each call is one attempt, for {@link ClickHouse#retry} to
 * repeat.
 */
public final class TableManager {
  private static final Logger LOG = LoggerFactory.getLogger(TableManager.class);
  private static final int MAX_LOGGED_COLUMNS = 8;

  /** A table's keys name a column that no document has given it yet. */
  public static final class NotYet extends MillraceException {
    private static final long serialVersionUID = 1L;

    NotYet(String message) {
      super(message);
    }
  }

  /** A table has had a generation that its topic is now using for other records. */
  static final class SpentGeneration extends MillraceException {
    private static final long serialVersionUID = 1L;

    final transient TopicEntry topic;
    final int generation;

    private SpentGeneration(Table table, TopicEntry topic, int generation) {
      super(
          "%s has rows that would hide the changes in %s. It goes on once capture, running with %s selected, has given that topic a new generation."
              .formatted(table.destination().name(), topic.topic(), topic.namespace()));
      this.topic = topic;
      this.generation = generation;
    }
  }

  private final ClickHouse clickHouse;
  private final TableCatalog catalog;
  private final Ddl ddl;
  private final TableCreator creator;
  private final TypeMapping types;
  private final boolean frozen;

  public TableManager(JobSettings job, ClickHouse clickHouse) {
    this.clickHouse = clickHouse;
    catalog = new TableCatalog(clickHouse);
    ddl = new Ddl(clickHouse.cluster());
    types = new TypeMapping(job.zone());
    creator = new TableCreator(clickHouse, ddl);
    frozen = job.frozenTables();
  }

  /** The statements that make a table and its view for these shapes. It asks no server. */
  public static List<String> definition(
      Pipeline pipeline, Destination destination, Collection<Shape.Document> shapes) {
    Ddl ddl = new Ddl(pipeline.sink().cluster());
    List<Column> columns =
        firstColumns(new TypeMapping(pipeline.job().zone()), destination, shapes);
    Stamp stamp = Stamp.fresh(destination.options());
    return List.of(
        ddl.createDatabase(destination.name()),
        ddl.createTable(destination.storage(), columns, stamp),
        ddl.replaceView(destination, columns, stamp, Set.of()));
  }

  /** The statements that would make an existing table ready for these shapes; often none. */
  public List<String> changes(TableCatalog.Found found, Collection<Shape.Document> shapes) {
    Table table = found.table().orElseThrow();
    return TablePlan.between(found, wanted(table, shapes), Set.of(), Long.MAX_VALUE)
        .statements(ddl, table);
  }

  /**
   * Makes the table if there is none, and makes it ready for these shapes.
   *
   * @throws MillraceException if it cannot be made, or cannot be right
   */
  public Table ensure(Destination destination, Collection<Shape.Document> shapes) {
    return ensure(destination, catalog.describe(destination), shapes, List.of());
  }

  /** The same for what has just been found under the name, and the topics that are to feed it. */
  Table ensure(
      Destination destination,
      TableCatalog.Found seen,
      Collection<Shape.Document> shapes,
      Collection<TopicEntry> topics) {
    TableCatalog.Found found = seen;
    if (found.table().isEmpty()) {
      TableChecks.of(destination, Optional.empty(), topics.size())
          .forEach(it -> TableChecks.require(Optional.of(it)));
      List<Column> columns = firstColumns(types, destination, shapes);
      Stamp stamp =
          Stamp.fresh(destination.options()).fedBy(topics, destination.options().ignoreDeletes());
      creator.create(destination, columns, ddl.createTable(destination.storage(), columns, stamp));
      clickHouse.execute(ddl.createView(destination, columns, stamp));
      LOG.info("Made the table {}", destination.name());
      found = catalog.describe(destination);
    }
    Table table =
        found.table().orElseThrow(() -> new UnavailableException(destination.name() + " has gone"));
    TableChecks.requireUsable(table);
    TableChecks.require(TableChecks.prunedBeforeFinal(table, clickHouse));
    return settle(found, it -> wanted(it, shapes));
  }

  /** See {@link TableCreator#rehearse}. */
  public boolean rehearse(Destination destination, Collection<Shape.Document> shapes) {
    return creator.rehearse(destination, firstColumns(types, destination, shapes));
  }

  /** Makes an empty table with no view. */
  public void create(
      Destination destination, TableName storage, Collection<Shape.Document> shapes) {
    List<Column> columns = firstColumns(types, destination, shapes);
    creator.create(
        destination,
        columns,
        ddl.createTable(storage, columns, Stamp.fresh(destination.options())));
  }

  private static List<Column> firstColumns(
      TypeMapping types, Destination destination, Collection<Shape.Document> shapes) {
    ColumnPlan plan = new ColumnPlan(types, destination.options());
    return plan.withFixedAtWidest(plan.grow(plan.first(), shapes), List.of());
  }

  /** Makes an empty copy of a table for a replay to fill, under the file's present options. */
  public void createLike(Table old, TableName storage, Collection<Shape.Document> shapes) {
    createLike(old, storage, columnsLike(old, shapes), Stamp.fresh(old.destination().options()));
  }

  /** Makes an empty copy of a table with these columns and this stamp. */
  public void createLike(Table old, TableName storage, List<Column> columns, Stamp stamp) {
    creator.create(
        old.destination(),
        columns,
        new RebuildDefinition(old, types, frozen).statement(ddl, storage, columns, stamp));
  }

  /** The columns of a table that is to take this one's place, before values have widened them. */
  public List<Column> columnsLike(Table old, Collection<Shape.Document> shapes) {
    return new RebuildDefinition(old, types, frozen).columns(shapes);
  }

  public ColumnPlan planOf(Table table) {
    return new ColumnPlan(types, table.options());
  }

  /** Why one of Millrace's tables has to be filled again, if it has. */
  public Optional<String> migrationNeeded(Table table, Collection<Shape.Document> shapes) {
    if (table.isUsersOwn()) {
      return Optional.empty();
    }
    List<String> outgrown = new RebuildDefinition(table, types, frozen).outgrown(shapes);
    return table.ids().isEmpty()
        ? Optional.of("it has the layout of format 1")
        : Optional.of("the type of " + String.join(", ", outgrown) + " has changed")
            .filter(unused -> !outgrown.isEmpty());
  }

  /** Throws if a materialized view of the live table cannot take the next one's types. */
  public void requireViewsTake(Table live, Table next) {
    new DependentViews(clickHouse)
        .brokenBy(live.storage(), next.storage())
        .ifPresent(
            why -> {
              throw new MillraceException(why);
            });
  }

  /**
   * Records in the table's stamp that these topics now feed it, under the file's {@code deletes}.
   *
   * @throws MillraceException if the table has rows that the topics' records could never replace
   */
  public Table claim(Table table, Collection<TopicEntry> topics) {
    Stamp stamp = table.stamp();
    if (stamp == null) {
      return table;
    }
    for (TopicEntry topic : topics) {
      Stamp.Rank rank = stamp.rankOf(topic);
      if (rank == Stamp.Rank.SPENT) {
        throw new SpentGeneration(table, topic, stamp.generationOf(topic));
      }
      // A history's rows do not replace each other, so there lower versions hide nothing.
      if (rank == Stamp.Rank.OUTRANKED && !table.options().history()) {
        throw new MillraceException(
            "%s has had %s from a newer topic than %s, as from another pipeline.name, and those rows would hide every change. Stop the other pipeline, then %s."
                .formatted(
                    table.destination().name(),
                    topic.namespace(),
                    topic.topic(),
                    table.isMirror()
                        ? "run `millrace replay FILE %s`".formatted(table.destination().name())
                        : "delete this topic, so that capture fills it again"));
      }
    }
    return restamp(table, stamp.fedBy(topics, table.options().ignoreDeletes()));
  }

  /** Gives one of Millrace's tables another stamp of the same token. */
  public Table restamp(Table table, Stamp stamp) {
    if (stamp.equals(table.stamp())) {
      return table;
    }
    clickHouse.execute(ddl.restamp(table, stamp));
    return catalog
        .describe(table.destination(), table.storage())
        .table()
        .orElseThrow(() -> new UnavailableException(table.storage() + " has gone"));
  }

  /**
   * Makes one incarnation of a table ready for a shape.
   *
   * @throws RestartException if that incarnation has gone
   */
  public Table evolve(
      Destination destination, TableName storage, String token, Shape.Document shape) {
    return change(destination, storage, token, table -> wanted(table, List.of(shape)));
  }

  /** Makes it ready for one document's values and its kind of id, which no shape tells of. */
  public Table widen(Table table, BsonDocument document, IdKind id) {
    Table now = change(table, it -> planOf(it).toHold(it.columns(), document));
    Set<IdKind> ids = new TreeSet<>(now.ids().orElse(Set.of(id)));
    if (!ids.add(id)) {
      return now;
    }
    clickHouse.execute(ddl.restamp(now, requireNonNull(now.stamp()).withIds(ids)));
    return change(table, Table::columns);
  }

  /** Gives a table the columns of a deletion vector, if it can have one. */
  public Table withVectorColumns(Table table) {
    if (!DeletionVector.suits(table) || DeletionVector.hasColumns(table)) {
      return table;
    }
    clickHouse.execute(ddl.mutate(table, DeletionVector.addColumns()));
    return change(table, Table::columns);
  }

  /**
   * Has the view read one of Millrace's tables through its deletion vector, or with {@code FINAL}.
   */
  public void useVector(Table table, boolean used) {
    restamp(table, requireNonNull(table.stamp()).withVector(used));
    change(table, Table::columns);
  }

  /** Gives a table the columns that are wanted of it as it then is, and its view with them. */
  public Table change(Table table, Function<Table, List<Column>> wanted) {
    return change(table.destination(), table.storage(), table.token(), wanted);
  }

  private Table change(
      Destination destination,
      TableName storage,
      String token,
      Function<Table, List<Column>> wanted) {
    TableCatalog.Found found = catalog.describe(destination, storage);
    if (found.table().filter(table -> table.token().equals(token)).isEmpty()) {
      throw destination.replaced();
    }
    Table table = settle(found, wanted);
    if (!table.token().equals(token)) {
      throw destination.replaced();
    }
    return table;
  }

  private Table settle(TableCatalog.Found first, Function<Table, List<Column>> wanted) {
    TableCatalog.Found found = first;
    Set<String> refused = new HashSet<>();
    boolean singly = false;
    while (true) {
      Table table = found.table().orElseThrow(first.table().orElseThrow().destination()::replaced);
      TablePlan plan =
          TablePlan.between(found, wanted.apply(table), refused, singly ? 1 : Long.MAX_VALUE);
      List<String> changing = plan.changing();
      if (changing.isEmpty() && !plan.replacesView()) {
        return table;
      }
      Optional<String> error =
          new DependentViews(clickHouse)
              .brokenBy(table.storage(), plan.widened(table))
              .or(() -> applyFirst(plan, table).map(ServerError::detail));
      TableCatalog.Found before = found;
      found = catalog.describe(table.destination(), table.storage());
      if (!found.equals(before)) {
        // Also when the change was refused: then another subtask came first.
        continue;
      }
      // A replica can refuse a stale revision before it shows the new one.
      if (error.isEmpty() || error.get().contains("constraint `millrace_")) {
        throw new UnavailableException(table.storage() + " does not show its change yet");
      }
      if (changing.size() == 1) {
        refused.addAll(changing);
        LOG.warn(
            "The column {} of {} cannot be changed, so what it cannot hold goes to _extra until a replay: {}",
            changing.get(0),
            table.destination().name(),
            error.get());
      }
      singly = true;
    }
  }

  /** Returns the server's error if it will never make this change of columns. */
  private Optional<ServerError> applyFirst(TablePlan plan, Table table) {
    List<String> changing = plan.changing();
    try {
      clickHouse.execute(plan.statements(ddl, table).get(0));
    } catch (ServerError error) {
      if (error.isWrongStatement() && !changing.isEmpty()) {
        return Optional.of(error);
      }
      throw error;
    }
    if (changing.isEmpty()) {
      return Optional.empty();
    }
    LOG.info(
        "New or changed columns in {}: {}",
        table.destination().name(),
        changing.size() > MAX_LOGGED_COLUMNS
            ? changing.size() + " columns"
            : String.join(", ", changing));
    return Optional.empty();
  }

  private List<Column> wanted(Table table, Collection<Shape.Document> shapes) {
    return table.isUsersOwn() || frozen
        ? table.columns()
        : new ColumnPlan(types, table.options()).grow(table.columns(), shapes);
  }
}
