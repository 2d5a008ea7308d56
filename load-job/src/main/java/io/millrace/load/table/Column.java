package io.millrace.load.table;

import io.millrace.load.column.ColumnType;
import io.millrace.runtime.sql.Sql;

/**
 * A column as the server describes it.
 *
 * @param sqlType its type, as the server prints it
 * @param defaultKind empty, or DEFAULT, MATERIALIZED, ALIAS or EPHEMERAL
 * @param inKey whether the sorting or partition key reads it, so that its type cannot change
 */
public record Column(String name, String sqlType, String defaultKind, boolean inKey) {
  /** A column that is still to be made. */
  public static Column of(String name, String sqlType) {
    return new Column(name, sqlType, "", false);
  }

  public ColumnType type() {
    return ColumnType.parse(sqlType);
  }

  /** It keeps the server's own spelling of a type that stays. */
  public Column withType(ColumnType type) {
    return type.equals(type()) ? this : new Column(name, type.sql(), defaultKind, inKey);
  }

  public boolean hasDefault() {
    return defaultKind.equals("DEFAULT");
  }

  /** Whether an insert can give it a value that is stored. */
  public boolean isInsertable() {
    return defaultKind.isEmpty() || hasDefault();
  }

  public boolean isStored() {
    return isInsertable() || defaultKind.equals("MATERIALIZED");
  }

  public String sql() {
    return Sql.name(name) + " " + sqlType;
  }
}
