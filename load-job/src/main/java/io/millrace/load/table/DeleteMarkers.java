package io.millrace.load.table;

import static java.util.stream.Collectors.joining;

import io.millrace.runtime.sql.Sql;
import io.millrace.schemas.Json;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.names.Names;
import java.util.Base64;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Writes the statements that mark stored rows as deleted. A marker copies only the row's key, one
 * version up: it beats that row, and loses to every later change.
 */
public record DeleteMarkers(Table table) {
  /** A change in a batch. */
  public record Change(DocumentKey key, String source, long version) {
    private String text(Role role) {
      return role == Role.SOURCE ? source : role == Role.ID_TYPE ? key.type() : key.id();
    }
  }

  /**
   * Whether a batch's rows show their sorting keys, so that their markers can be {@linkplain
   * #moving found} before they are inserted.
   */
  public boolean areKnownAhead() {
    return !table.isUsersOwn()
        && table.columns().stream().noneMatch(it -> it.inKey() && !it.defaultKind().isEmpty());
  }

  /** The columns of a batch that {@link #moving} needs. */
  public List<String> comparedColumns() {
    return compared().map(Column::name).toList();
  }

  /**
   * A query for the markers that a batch needs, to go into the same insert: one for each row,
   * stored or in the batch, that a newer row under another sorting key replaces.
   *
   * @param batch a Native block of its {@link #comparedColumns}
   * @param anyPartition whether to include those whose newer row is in another partition
   */
  public String moving(Collection<Change> changes, byte[] batch, boolean anyPartition) {
    String names = Sql.names(comparedColumns());
    String rows =
        "(SELECT %1$s FROM %2$s WHERE %3$s UNION ALL SELECT %1$s FROM format(Native, %4$s, base64Decode('%5$s')))"
            .formatted(
                names,
                Sql.name(table.storage()),
                ofDocuments(changes),
                Sql.text(compared().map(Column::sql).collect(joining(", "))),
                Base64.getEncoder().encodeToString(batch));
    String key =
        Sql.terms(table.sortingKey()).stream()
            .filter(it -> !it.equals(IdColumn.KEY))
            .collect(joining(", "));
    // A deletion vector needs no marker, and one that was seen before its row would hide that.
    return "SELECT %s, _millrace_next AS _version, toUInt8(1) AS _deleted%s%s FROM (SELECT *, _version + 1 AS _millrace_next FROM %s WHERE _deleted = 0 AND _version < _millrace_newest%s)"
        .formatted(
            keyColumns(),
            isDated() ? ", now64(3) AS " + Names.CHANGED_AT : "",
            DeletionVector.hasColumns(table)
                ? ", toUInt8(%d) AS %s".formatted(DeletionVector.REPLACED, DeletionVector.STATE)
                : "",
            anyPartition
                ? latestUnderEachKey(rows, key)
                : withPartitions(latestUnderEachKey(rows, key)),
            anyPartition ? "" : " AND _millrace_partition = _millrace_newest_partition");
  }

  private String withPartitions(String rows) {
    return "(SELECT *, toString(tuple(%s)) AS _millrace_partition, argMax(_millrace_partition, _version) OVER (PARTITION BY %s) AS _millrace_newest_partition FROM %s)"
        .formatted(table.partitionKey(), identity(), rows);
  }

  private Stream<Column> compared() {
    return table.columns().stream()
        .filter(
            it ->
                it.inKey()
                    || Set.of(Role.ID, Role.ID_TYPE, Role.SOURCE, Role.VERSION, Role.DELETED)
                        .contains(table.roleOf(it)));
  }

  /**
   * Retires each row of these documents that a newer row, under another sorting key, has replaced.
   * It finds them in the table, so it is right however often and however late it runs. It is for
   * keys that the server works out.
   */
  public String retireMoved(Collection<Change> changes) {
    return mark(
        latestUnderEachKey(
            Sql.name(table.storage()) + " WHERE " + ofDocuments(changes), table.sortingKey()),
        name(Role.VERSION) + " < " + newest(changes));
  }

  /** Each has the newest version of its document beside it, as {@code _millrace_newest}. */
  private String latestUnderEachKey(String rows, String key) {
    return "(SELECT *, max(%1$s) OVER (PARTITION BY %2$s) AS _millrace_newest FROM (SELECT %3$s, %1$s, %4$s FROM %5$s ORDER BY %1$s DESC, %4$s DESC LIMIT 1 BY %6$s))"
        .formatted(name(Role.VERSION), identity(), keyColumns(), name(Role.DELETED), rows, key);
  }

  private String ofDocuments(Collection<Change> changes) {
    List<String> ids = changes.stream().map(change -> change.key().id()).toList();
    return "%s%s IN (SELECT arrayJoin(%s))"
        .formatted(
            table.sortingKey().contains(IdColumn.KEY) ? IdColumn.keyAmong(ids) + " AND " : "",
            asText(table.column(Role.ID).orElseThrow()),
            array(ids, "String"));
  }

  /** Those parts of a document's identity that the table has a column for. */
  private List<Role> identityRoles() {
    return Stream.of(Role.SOURCE, Role.ID_TYPE, Role.ID)
        .filter(it -> table.column(it).isPresent())
        .toList();
  }

  private String identity() {
    return identityRoles().stream()
        .map(it -> asText(table.column(it).orElseThrow()))
        .collect(joining(", "));
  }

  /** A TTL can remove a row as it arrives, so then the table alone does not know the newest. */
  private String newest(Collection<Change> changes) {
    if (!table.hasTtl()) {
      return "_millrace_newest";
    }
    Map<String, Long> versions = new LinkedHashMap<>();
    List<Role> roles = identityRoles();
    for (Change change : changes) {
      String key = roles.stream().map(change::text).collect(joining("\0"));
      versions.merge(key, change.version(), (a, b) -> Long.compareUnsigned(a, b) > 0 ? a : b);
    }
    return "greatest(_millrace_newest, transform(concatWithSeparator('\\0', %s), %s, %s, toUInt64(0)))"
        .formatted(
            identity(),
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
            (stamp == null ? "" : ", " + Sql.name(stamp.guardColumn()))
                + (isDated() ? ", " + Names.CHANGED_AT : ""),
            keyColumns(),
            name(Role.VERSION),
            (stamp == null ? "" : ", 0") + (isDated() ? ", " + DeletionVector.LATE_NOW : ""),
            rows,
            name(Role.DELETED),
            condition);
  }

  /** Whether a marker is given the time that it was made at, from which its purge counts. */
  private boolean isDated() {
    return !table.isUsersOwn() && !Sql.columnsIn(keyColumns()).contains(Names.CHANGED_AT);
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
