package io.millrace.load.table;

import static java.util.stream.Collectors.joining;

import io.millrace.runtime.sql.Sql;
import io.millrace.schemas.Json;
import io.millrace.schemas.event.DocumentKey;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * Writes the statements that mark stored rows as deleted. A marker copies only the row's key, one
 * version up: it beats that row, and loses to every later change.
 */
public record DeleteMarkers(Table table) {
  /** A change that has been inserted. */
  public record Change(DocumentKey key, String source, long version) {}

  /**
   * Retires each row of these documents that a newer row, under another sorting key, has replaced.
   * It finds them in the table, so it is right however often and however late it runs.
   */
  public String retireMoved(Collection<Change> changes) {
    List<String> identity = new ArrayList<>();
    List<Function<Change, String>> parts = new ArrayList<>();
    Map<Role, Function<Change, String>> roles = new LinkedHashMap<>();
    roles.put(Role.SOURCE, Change::source);
    roles.put(Role.ID_TYPE, change -> change.key().type());
    roles.put(Role.ID, change -> change.key().id());
    roles.forEach(
        (role, part) ->
            table
                .column(role)
                .ifPresent(
                    column -> {
                      identity.add(asText(column));
                      parts.add(part);
                    }));
    List<String> ids = changes.stream().map(change -> change.key().id()).toList();
    String latestUnderEachKey =
        "SELECT %s, %s, %s FROM %s WHERE %s%s IN (SELECT arrayJoin(%s)) ORDER BY %s DESC, %s DESC LIMIT 1 BY %s"
            .formatted(
                keyColumns(),
                name(Role.VERSION),
                name(Role.DELETED),
                Sql.name(table.storage()),
                table.sortingKey().startsWith(IdColumn.KEY) ? IdColumn.keyAmong(ids) + " AND " : "",
                identity.get(identity.size() - 1),
                array(ids, "String"),
                name(Role.VERSION),
                name(Role.DELETED),
                table.sortingKey());
    return mark(
        "(SELECT *, max(%s) OVER (PARTITION BY %s) AS _millrace_newest FROM (%s))"
            .formatted(name(Role.VERSION), String.join(", ", identity), latestUnderEachKey),
        name(Role.VERSION) + " < " + newest(changes, identity, parts));
  }

  /** A TTL can remove a row as it arrives, so then the table alone does not know the newest. */
  private String newest(
      Collection<Change> changes, List<String> identity, List<Function<Change, String>> parts) {
    if (!table.hasTtl()) {
      return "_millrace_newest";
    }
    Map<String, Long> versions = new LinkedHashMap<>();
    for (Change change : changes) {
      String key = parts.stream().map(part -> part.apply(change)).collect(joining("\0"));
      versions.merge(key, change.version(), (a, b) -> Long.compareUnsigned(a, b) > 0 ? a : b);
    }
    return "greatest(_millrace_newest, transform(concatWithSeparator('\\0', %s), %s, %s, toUInt64(0)))"
        .formatted(
            String.join(", ", identity),
            array(versions.keySet(), "String"),
            array(versions.values().stream().map(Long::toUnsignedString).toList(), "UInt64"));
  }

  /** One literal for the whole array, which costs the server far less than one for each item. */
  private static String array(Collection<String> items, String type) {
    return "JSONExtract(%s, 'Array(%s)')".formatted(Sql.text(Json.write(items)), type);
  }

  /** Marks the rows that meet a condition. */
  public String mark(String condition) {
    return mark(Sql.name(table.storage()), condition);
  }

  private String mark(String rows, String condition) {
    Stamp stamp = table.stamp();
    return "INSERT INTO %s (%s, %s, %s%s) SELECT %s, %s + 1, 1%s FROM %s WHERE %s = 0 AND %s"
        .formatted(
            Sql.name(table.storage()),
            keyColumns(),
            name(Role.VERSION),
            name(Role.DELETED),
            stamp == null ? "" : ", " + Sql.name(stamp.guardColumn()),
            keyColumns(),
            name(Role.VERSION),
            stamp == null ? "" : ", 0",
            rows,
            name(Role.DELETED),
            condition);
  }

  /** A key's column that the server computes could be computed from any of the others. */
  private String keyColumns() {
    boolean computed = table.columns().stream().anyMatch(it -> it.inKey() && !it.isInsertable());
    return Sql.names(
        table.columns().stream()
            .filter(
                it ->
                    it.isInsertable() && (computed || it.inKey() || table.roleOf(it).isIdentity()))
            .filter(it -> table.roleOf(it) != Role.VERSION && table.roleOf(it) != Role.DELETED)
            .map(Column::name)
            .toList());
  }

  private String name(Role role) {
    return Sql.name(table.column(role).orElseThrow().name());
  }

  static String asText(Column column) {
    String name = Sql.name(column.name());
    return column.sqlType().equals("String") ? name : "toString(" + name + ")";
  }
}
