package io.millrace.schemas.pipeline;

import java.io.Serializable;

/** A ClickHouse table's full name, unquoted. */
public record TableName(String database, String table) implements Serializable {
  @Override
  public String toString() {
    return database + "." + table;
  }
}
