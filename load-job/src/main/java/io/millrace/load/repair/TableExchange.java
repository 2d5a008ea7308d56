package io.millrace.load.repair;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.clickhouse.ClickHouseProcess;
import io.millrace.load.clickhouse.ServerError;
import io.millrace.load.route.Destination;
import io.millrace.load.table.Column;
import io.millrace.load.table.Ddl;
import io.millrace.load.table.IdColumn;
import io.millrace.load.table.Table;
import io.millrace.load.table.TableCatalog;
import io.millrace.load.table.TableManager;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.MillraceException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Puts a table that has been filled in the place of a routed name's own, and drops that one. */
final class TableExchange {
  private final ClickHouse clickHouse;
  private final TableManager tables;
  private final Ddl ddl;
  private final Destination destination;
  private final Table fresh;
  private final @Nullable ClickHouseProcess filledUnder;

  /** Make it before the table is filled. */
  TableExchange(ClickHouse clickHouse, TableManager tables, Table fresh) {
    this.tables = tables;
    this.clickHouse = clickHouse;
    this.fresh = fresh;
    ddl = new Ddl(clickHouse.cluster());
    destination = fresh.destination();
    filledUnder = fresh.hasReplicas() ? null : clickHouse.process();
  }

  /**
   * Looks before each statement, since one whose answer was lost may have run, or run twice.
   *
   * @param replaceable whether the table that is live may be given up
   */
  void run(Predicate<Table> replaceable) {
    clickHouse.runWithRetry(() -> attempt(replaceable));
  }

  private void attempt(Predicate<Table> replaceable) {
    Optional<Table> live = describe(destination.storage());
    while (live.filter(this::isFresh).isEmpty()) {
      Optional<Table> next = describe(fresh.storage()).filter(this::isFresh);
      if (next.isEmpty() || live.filter(replaceable.negate()).isPresent()) {
        throw destination.replaced();
      }
      if (filledUnder != null) {
        filledUnder.require(clickHouse.process());
      }
      live.ifPresent(it -> prepare(it, next.get()));
      swap(live.isPresent());
      live = describe(destination.storage());
    }
    tables.ensure(destination, List.of());
    if (describe(fresh.storage()).filter(replaceable).isPresent()) {
      clickHouse.execute(ddl.drop(fresh.storage()));
    }
  }

  /**
   * Makes the view safe for the moment between an exchange and its own replacement.
   *
   * @throws MillraceException if a materialized view cannot take the next table's types
   */
  private void prepare(Table live, Table next) {
    tables.requireViewsTake(live, next);
    if (live.stamp() != null && live.stamp().vector()) {
      tables.useVector(live, false);
    }
    Set<String> retyped =
        live.columns().stream()
            .filter(
                column ->
                    next.columns().stream()
                        .anyMatch(
                            it ->
                                it.name().equals(column.name())
                                    && !outline(it).equals(outline(column))))
            .map(Column::name)
            .filter(name -> !name.equals(IdColumn.FIELDS))
            .collect(toSet());
    if (!retyped.isEmpty() && !live.isUsersOwn()) {
      clickHouse.execute(
          ddl.replaceView(
              live.destination(),
              live.columns(),
              requireNonNull(live.stamp()).withVector(false),
              retyped));
    }
  }

  /** The same for types that cast to each other. */
  private static String outline(Column column) {
    return column.type().wire().replaceAll("Nullable|Decimal\\([^)]*|'[^']*'|[()]", "");
  }

  private void swap(boolean taken) {
    try {
      clickHouse.execute(
          taken
              ? ddl.exchange(fresh.storage(), destination.storage())
              : ddl.rename(fresh.storage(), destination.storage()));
    } catch (ServerError error) {
      if (error.isWrongStatement()) {
        throw new MillraceException(
            "ClickHouse cannot exchange tables in %s: %s. Use a database of the Atomic engine, or replay --into a new table."
                .formatted(destination.name().database(), error.detail()));
      }
      throw error;
    }
  }

  private boolean isFresh(Table table) {
    return table.token().equals(fresh.token()) && table.id().equals(fresh.id());
  }

  private Optional<Table> describe(TableName storage) {
    return new TableCatalog(clickHouse).find(destination, storage);
  }
}
