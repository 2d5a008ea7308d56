package io.millrace.load;

import io.millrace.schemas.Names;
import io.millrace.schemas.pipeline.Route;
import io.millrace.schemas.pipeline.TableName;

/** A routed name, with the options that the pipeline file gives it. */
public record Destination(TableName name, Route.Options options) {
  public static final String STORAGE_SUFFIX = "__rows";
  public static final String REBUILD_SUFFIX = "__rebuild";

  /** The table behind the view, unless the routed name is the user's own table. */
  public TableName storage() {
    return new TableName(name.database(), name.table() + STORAGE_SUFFIX);
  }

  /** The table that a replay fills before it takes the place of {@link #storage}. */
  public TableName rebuild() {
    return new TableName(name.database(), name.table() + REBUILD_SUFFIX);
  }

  /** A table for some work on this one, under the prefix that Millrace keeps for itself. */
  public TableName scratch(String work) {
    return new TableName(
        name.database(),
        Names.GUARD_PREFIX + work + "_" + Names.digest(name.table()).substring(0, 12));
  }
}
