package io.millrace.load.tune;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.table.Ddl;
import io.millrace.load.table.Table;
import io.millrace.load.table.TableCatalog;
import io.millrace.runtime.sql.Sql;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Rids one of Millrace's tables of replaced rows and of old delete markers. A marker goes only from
 * a part into which every earlier part has been merged, so no row that it hid is left to show
 * again.
 */
record Purge(ClickHouse clickHouse, Table table) {
  /**
   * A partition with no marker to remove is merged once this share of its rows has been replaced.
   */
  private static final int REPLACED_SHARE = 10;

  /** A part's name starts with its partition and the number of its first insert. */
  private static final String FIRST_INSERT = "toInt64(splitByChar('_', _part)[2])";

  /** Markers of the {@code kept} versions stay. */
  void run(long markersBeforeMillis, Set<Long> kept) {
    String name = Sql.name(table.storage());
    String old =
        "_deleted = 1 AND _changed_at < fromUnixTimestamp64Milli(%d) AND _version NOT IN (%s)"
            .formatted(
                markersBeforeMillis,
                Stream.concat(Stream.of(0L), kept.stream())
                    .map(Long::toUnsignedString)
                    .collect(joining(", ")));
    List<JsonNode> stored =
        clickHouse.rows(
            "SELECT _partition_id AS id, countIf(_deleted = 0) AS n, countIf(%s) AS markers FROM %s GROUP BY id"
                .formatted(old, name));
    Map<String, Long> live = new HashMap<>();
    clickHouse
        .rows(
            "SELECT _partition_id AS id, count() AS n FROM %s FINAL WHERE _deleted = 0 GROUP BY id"
                .formatted(name))
        .forEach(row -> live.put(row.path("id").asText(), row.path("n").asLong()));
    List<String> merged = new ArrayList<>();
    for (JsonNode partition : stored) {
      String id = partition.path("id").asText();
      long rows = partition.path("n").asLong();
      boolean hasMarkers = partition.path("markers").asLong() > 0;
      if (hasMarkers || (rows - live.getOrDefault(id, 0L)) * REPLACED_SHARE > rows) {
        clickHouse.execute(
            "OPTIMIZE TABLE %s PARTITION ID %s FINAL SETTINGS optimize_throw_if_noop = 1, alter_sync = 1"
                .formatted(name, Sql.text(id)));
      }
      if (hasMarkers) {
        merged.add(id);
      }
    }
    if (!merged.isEmpty()) {
      String oldestParts =
          clickHouse
              .rows(
                  "SELECT toString((_partition_id, min(%s))) AS part FROM %s WHERE _partition_id IN (%s) GROUP BY _partition_id"
                      .formatted(FIRST_INSERT, name, Sql.texts(merged)))
              .stream()
              .map(row -> row.path("part").asText())
              .collect(joining(", "));
      clickHouse.execute(
          new Ddl(clickHouse.cluster())
              .mutate(
                  new TableCatalog(clickHouse).current(table),
                  "DELETE WHERE %s AND (_partition_id, %s) IN (%s)"
                      .formatted(old, FIRST_INSERT, oldestParts)));
    }
  }
}
