package io.millrace.runtime.config;

import io.millrace.runtime.sql.TableName;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One entry of {@code route:}. Routes to one table have equal options.
 *
 * @param source matches {@code database.collection}
 * @param replaceSymbol text in the table's name that stands for the collection's name
 */
public record Route(
    NamePattern source, TableName table, @Nullable String replaceSymbol, Options options)
    implements Serializable {

  /**
   * How a table is laid out and filled.
   *
   * @param orderBy column names, or SQL expressions
   * @param columns by column name, in the file's order
   */
  public record Options(
      boolean history,
      boolean ignoreDeletes,
      List<String> orderBy,
      @Nullable String partitionBy,
      @Nullable String ttl,
      Map<String, Column> columns)
      implements Serializable {
    public static final Options DEFAULT =
        new Options(false, false, List.of(), null, null, Map.of());

    public boolean declaresTypeOf(String column) {
      Column declared = columns.get(column);
      return declared != null && declared.type() != null;
    }

    public Options withIgnoreDeletes(boolean ignore) {
      return new Options(history, ignore, orderBy, partitionBy, ttl, columns);
    }
  }

  /** A column's source field, as a dotted path, and its ClickHouse type. */
  public record Column(@Nullable String from, @Nullable String type) implements Serializable {}
}
