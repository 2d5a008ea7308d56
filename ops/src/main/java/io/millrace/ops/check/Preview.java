package io.millrace.ops.check;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where one collection goes.
 *
 * @param tables none if the file has no sink
 */
public record Preview(
    String collection, String topic, List<Table> tables, @Nullable String flinkSql) {
  /**
   * One routed name.
   *
   * @param ddl the table's present definition if it exists, and then what load would run
   */
  public record Table(String table, boolean exists, List<String> ddl) {}

  String text() {
    StringBuilder text = new StringBuilder("%s\n  topic  %s\n".formatted(collection, topic));
    for (Table table : tables) {
      text.append(
          "  table  %s%s\n".formatted(table.table(), table.exists() ? "" : " (load will make it)"));
    }
    tables.forEach(
        table -> table.ddl().forEach(sql -> text.append('\n').append((sql + ";").indent(4))));
    if (flinkSql != null) {
      text.append("\n    -- Flink SQL\n").append(flinkSql.indent(4));
    }
    return text.toString();
  }
}
