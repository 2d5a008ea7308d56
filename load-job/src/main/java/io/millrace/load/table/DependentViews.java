package io.millrace.load.table;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.clickhouse.ServerError;
import io.millrace.runtime.sql.Sql;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.MillraceException;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Tries a table's materialized views on other types, since one that fails would fail every insert.
 */
record DependentViews(ClickHouse clickHouse) {
  private static final int TRIAL_ROWS = 10_000;

  /** What is wrong, if a view that works on the live table does not on the next. */
  Optional<String> brokenBy(TableName live, TableName next) {
    return brokenBy(live, "* FROM " + Sql.name(next));
  }

  /** The same, for the live table once these of its columns have their new types. */
  Optional<String> brokenBy(TableName live, List<Column> widened) {
    String casts =
        widened.stream()
            .map(
                it ->
                    "CAST(%1$s, %2$s) AS %1$s"
                        .formatted(Sql.name(it.name()), Sql.text(it.sqlType())))
            .collect(joining(", "));
    return widened.isEmpty()
        ? Optional.empty()
        : brokenBy(live, "* REPLACE (%s) FROM %s".formatted(casts, Sql.name(live)));
  }

  private Optional<String> brokenBy(TableName live, String next) {
    String sql =
        "SELECT database, name, as_select FROM system.tables WHERE engine = 'MaterializedView' AND (database, name) IN (SELECT arrayJoin(arrayZip(dependencies_database, dependencies_table)) FROM system.tables WHERE database = %s AND name = %s)";
    for (JsonNode view :
        clickHouse.rows(sql.formatted(Sql.text(live.database()), Sql.text(live.table())))) {
      if (!works(view, live, next) && works(view, live, "* FROM " + Sql.name(live))) {
        return Optional.of(
            "The materialized view %s.%s fails on the new types. Change it, or declare the types that it needs under the route's columns."
                .formatted(view.path("database").asText(), view.path("name").asText()));
      }
    }
    return Optional.empty();
  }

  /** Runs its query on some rows of a table, and casts the result as an insert would. */
  private boolean works(JsonNode view, TableName live, String rows) {
    String casts =
        clickHouse
            .rows(
                "SELECT name, type FROM system.columns WHERE database = %s AND table = %s"
                    .formatted(
                        Sql.text(view.path("database").asText()),
                        Sql.text(view.path("name").asText())))
            .stream()
            .map(
                it ->
                    "CAST(%s, %s)"
                        .formatted(
                            Sql.name(it.path("name").asText()), Sql.text(it.path("type").asText())))
            .collect(joining(", "));
    String query =
        view.path("as_select")
            .asText()
            .replaceAll(
                "FROM `?%s`?\\.`?%s`?"
                    .formatted(Pattern.quote(live.database()), Pattern.quote(live.table())),
                Matcher.quoteReplacement("FROM (SELECT %s LIMIT %d)".formatted(rows, TRIAL_ROWS)));
    try {
      clickHouse.execute(
          "SELECT %s FROM (%s) SETTINGS asterisk_include_materialized_columns = 1, asterisk_include_alias_columns = 1 FORMAT Null"
              .formatted(casts, query));
      return true;
    } catch (ServerError error) {
      if (error.isWrongStatement() || error.isWrongValue()) {
        return false;
      }
      throw error;
    } catch (MillraceException mayNotRead) {
      return false;
    }
  }
}
