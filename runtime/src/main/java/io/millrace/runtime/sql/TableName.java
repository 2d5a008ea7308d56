package io.millrace.runtime.sql;

import static java.util.stream.Collectors.joining;

import java.io.Serializable;
import java.util.List;
import java.util.regex.Pattern;

/** A ClickHouse table's full name, unquoted. */
public record TableName(String database, String table) implements Serializable {
  /** Ends the name of the table behind a routed name's view. */
  public static final String STORAGE_SUFFIX = "__rows";

  /** Ends the name of the table that a replay fills. */
  public static final String REBUILD_SUFFIX = "__rebuild";

  private static final List<String> SUFFIXES = List.of(STORAGE_SUFFIX, REBUILD_SUFFIX);

  /** The second underscore of one of those, however often it has been escaped. */
  private static final Pattern RESERVED_END =
      Pattern.compile(
          SUFFIXES.stream()
              .map(it -> it.substring(2))
              .collect(joining("|", "(?<=_)_(?=(x005F_)*(", ")$)")));

  /** Maps a collection's name one-to-one onto a name that has neither suffix. */
  public static String escapeSuffix(String table) {
    return RESERVED_END.matcher(table).replaceFirst("_x005F_");
  }

  public boolean hasReservedSuffix() {
    return SUFFIXES.stream().anyMatch(table::endsWith);
  }

  public TableName withSuffix(String suffix) {
    return new TableName(database, table + suffix);
  }

  @Override
  public String toString() {
    return database + "." + table;
  }
}
