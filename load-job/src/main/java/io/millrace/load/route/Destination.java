package io.millrace.load.route;

import io.millrace.runtime.config.Route;
import io.millrace.runtime.retry.RestartException;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.names.Names;

/** A routed name, with the options that the pipeline file gives it. */
public record Destination(TableName name, Route.Options options) {

  /** The table behind the view, unless the routed name is the user's own table. */
  public TableName storage() {
    return name.withSuffix(TableName.STORAGE_SUFFIX);
  }

  /** The table that a replay fills before it takes the place of {@link #storage}. */
  public TableName rebuild() {
    return name.withSuffix(TableName.REBUILD_SUFFIX);
  }

  /** The table that load fills when this one needs other types or keys. */
  public TableName migration() {
    return scratch("migrate");
  }

  /** A table for some work on this one, under the prefix that Millrace keeps for itself. */
  public TableName scratch(String work) {
    return scratch(work, name.table());
  }

  /** The same, for work that is told from other work of its kind by {@code key}. */
  public TableName scratch(String work, String key) {
    return new TableName(
        name.database(), Names.GUARD_PREFIX + work + "_" + Names.digest(key).substring(0, 12));
  }

  /** What to throw once its table is no longer the one that some work began with. */
  public RestartException replaced() {
    return new RestartException("The table " + name + " was dropped, rebuilt or changed.");
  }
}
