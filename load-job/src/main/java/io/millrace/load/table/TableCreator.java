package io.millrace.load.table;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.clickhouse.ServerError;
import io.millrace.load.route.Destination;
import io.millrace.runtime.config.Route;
import io.millrace.runtime.sql.Sql;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.names.Names;
import java.util.List;

/** Runs the statement that makes a table, and words why a route does not allow it. */
record TableCreator(ClickHouse clickHouse, Ddl ddl) {
  void create(Destination destination, List<Column> columns, String statement) {
    try {
      requireKeysTakeADelete(destination, columns);
      String exists =
          "SELECT 1 FROM system.databases WHERE name = " + Sql.text(destination.name().database());
      // A user who may not create databases can still use one that is there.
      if (ddl.cluster() != null || clickHouse.rows(exists).isEmpty()) {
        clickHouse.execute(ddl.createDatabase(destination.name()));
      }
      clickHouse.execute(statement);
    } catch (ServerError error) {
      throw explained(destination, error);
    }
  }

  /** Fails as {@link #create} would, and leaves nothing. Returns false if this user may not try. */
  boolean rehearse(Destination destination, List<Column> columns) {
    requireKeysTakeADelete(destination, columns);
    try {
      clickHouse.execute(Ddl.createTemporaryTable(columns, Stamp.fresh(destination.options())));
      return true;
    } catch (ServerError error) {
      throw explained(destination, error);
    } catch (MillraceException notAllowed) {
      return false;
    }
  }

  private static RuntimeException explained(Destination destination, ServerError error) {
    if (error.isPassing() || error.isMissingTable()) {
      return error;
    }
    String cause = "Cannot make the table %s: %s.".formatted(destination.name(), error.detail());
    return error.isMissingColumn()
        ? new TableManager.NotYet(
            cause
                + " No document has had that field yet. Correct the route, or give the column a type under its columns.")
        : new MillraceException(
            cause + " Correct the route's order-by, partition-by, ttl or columns.");
  }

  /** Otherwise a delete would be an insert that ClickHouse never takes, or that removes nothing. */
  private void requireKeysTakeADelete(Destination destination, List<Column> columns) {
    Route.Options options = destination.options();
    if (options.history() || options.ignoreDeletes() || options.equals(Route.Options.DEFAULT)) {
      return;
    }
    for (String ours : List.of(Names.DELETED, Names.VERSION)) {
      if (Ddl.keyColumns(options, columns).contains(ours)) {
        throw new MillraceException(
            "Cannot make the table %s: its order-by, partition-by or ttl reads %s, so a delete could not replace its document's row. Use the document's fields, or _changed_at."
                .formatted(destination.name(), ours));
      }
    }
    try {
      clickHouse.execute(Ddl.keysOfADelete(options, columns));
    } catch (ServerError error) {
      if (error.isWrongValue()) {
        throw new MillraceException(
            "Cannot make the table %s: its order-by, partition-by or ttl fails on the row of a delete, whose fields are empty: %s. Use a form that cannot fail, such as toDateOrNull, or declare the column Nullable."
                .formatted(destination.name(), error.detail()));
      }
      // Any other fault is one that CREATE TABLE meets too, and explains better.
    }
  }
}
