package io.millrace.system.harness;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.checker.Comparison;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import org.bson.BsonDocument;

/** A routed name, queried as an analyst would: with no FINAL, filter or cast. */
public final class Table {
  private static final int SHOWN_DIFFERENCES = 10;

  private final ClickHouse clickHouse;
  private final Waiter waiter;
  private final String database;
  private final String name;
  private final String clause;

  Table(ClickHouse clickHouse, Waiter waiter, String database, String name) {
    this(clickHouse, waiter, database, name, "");
  }

  private Table(ClickHouse clickHouse, Waiter waiter, String database, String name, String clause) {
    this.clickHouse = clickHouse;
    this.waiter = waiter;
    this.database = database;
    this.name = name;
    this.clause = clause;
  }

  /** The name as the pipeline file and the commands take it. */
  public String routedName() {
    return database + "." + name;
  }

  /** The name, quoted for SQL. */
  public String sql() {
    return "`" + database + "`.`" + name + "`";
  }

  /** The table behind the view. */
  public Table storage() {
    return new Table(clickHouse, waiter, database, name + "__rows");
  }

  /** The same table, with a clause such as {@code ARRAY JOIN items} after it in each query. */
  public Table with(String more) {
    return new Table(clickHouse, waiter, database, name, clause + " " + more);
  }

  public Table whereId(Object id) {
    return with("WHERE _id = '" + id + "'");
  }

  /** Each row of the columns, as {@code 7|paid|NULL}. */
  public List<String> rows(String columns) {
    return clickHouse.rows("SELECT " + columns + " FROM " + sql() + clause);
  }

  /** Every column of every row, as the checker takes them. */
  public byte[] dump() {
    return clickHouse.bytes(
        "SELECT * FROM " + sql() + clause + " FORMAT RowBinaryWithNamesAndTypes");
  }

  public long count() {
    return Long.parseLong(rows("count()").get(0));
  }

  /** Without the elements of Tuples, which a view lists too. */
  public List<String> columns() {
    return clickHouse.rows(
        "SELECT name FROM system.columns"
            + about("table")
            + " AND NOT (default_kind = 'MATERIALIZED' AND name LIKE '%.%') ORDER BY position");
  }

  public String typeOf(String column) {
    return clickHouse.value(
        "SELECT type FROM system.columns" + about("table") + " AND name = '" + column + "'");
  }

  /** A column of {@code system.tables}, such as {@code sorting_key}; empty if there is no table. */
  public String property(String column) {
    return clickHouse.value("SELECT " + column + " FROM system.tables" + about("name"));
  }

  public boolean exists() {
    return !property("name").isEmpty();
  }

  public void alter(String change) {
    clickHouse.execute("ALTER TABLE " + sql() + " " + change);
  }

  public void drop() {
    clickHouse.execute("DROP TABLE " + sql() + " SYNC");
  }

  /** Creates a table as its user would, from what follows the name in the statement. */
  public Table create(String definition) {
    clickHouse.execute("CREATE DATABASE IF NOT EXISTS `" + database + "`");
    clickHouse.execute("CREATE TABLE " + sql() + " " + definition);
    return this;
  }

  /** Waits for exactly these rows, in any order. */
  public void awaitRows(String columns, String... expected) {
    waiter.await(
        "SELECT " + columns + " FROM " + sql() + clause,
        () -> assertThat(rows(columns)).containsExactlyInAnyOrder(expected));
  }

  public void awaitIds(String... expected) {
    awaitRows("_id", expected);
  }

  public void awaitCount(long expected) {
    awaitRows("count()", Long.toString(expected));
  }

  /** Waits until the rows are the documents of these collections, value for value. */
  public void awaitEqualTo(Source... sources) {
    awaitNo(Comparison::differences, sources);
  }

  /**
   * The same, where load may have added to {@code _extra}: see {@link
   * Comparison#differencesByValue}.
   */
  public void awaitEqualByValueTo(Source... sources) {
    awaitNo(Comparison::differencesByValue, sources);
  }

  private void awaitNo(
      BiFunction<Map<String, List<BsonDocument>>, byte[], List<String>> comparison,
      Source... sources) {
    Map<String, List<BsonDocument>> documents = new HashMap<>();
    for (Source source : sources) {
      documents.put(source.namespace(), source.documents());
    }
    long total = documents.values().stream().mapToLong(List::size).sum();
    waiter.await(
        sql() + " to equal " + documents.keySet(),
        () -> {
          // Spares a big table the full comparison while it is still filling.
          assertThat(Math.abs(count() - total))
              .as("rows more or fewer than %d", total)
              .isLessThan(1000);
          List<String> differences = comparison.apply(documents, dump());
          assertThat(differences.stream().limit(SHOWN_DIFFERENCES))
              .as("the first of %d differences", differences.size())
              .isEmpty();
        });
  }

  private String about(String nameColumn) {
    return " WHERE database = '" + database + "' AND " + nameColumn + " = '" + name + "'";
  }
}
