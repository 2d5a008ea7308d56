package io.millrace.load.table;

import io.millrace.runtime.sql.Sql;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.names.Namespace;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * How to ask a table whether it has a document's row. An absent part is a column that it lacks.
 *
 * @param tableId the server's own, which a restore changes; empty where replicas may differ in it
 * @param copiedFrom see {@link Stamp}
 * @param id an expression for the document's id as text
 * @param keyed whether its sorting key has {@link IdColumn#KEY}
 * @param replacing whether a record that is loaded again leaves one row
 * @param lasting whether a row stays until a later version replaces it
 */
public record RowLookup(
    TableName storage,
    String tableId,
    @Nullable String copiedFrom,
    @Nullable String id,
    @Nullable String source,
    @Nullable String version,
    boolean keyed,
    boolean replacing,
    boolean lasting) {

  public static RowLookup of(Table table) {
    return new RowLookup(
        table.storage(),
        table.hasReplicas() ? "" : table.id(),
        table.stamp() == null ? null : table.stamp().copiedFrom(),
        table.column(Role.ID).map(DeleteMarkers::asText).orElse(null),
        table.column(Role.SOURCE).map(it -> Sql.name(it.name())).orElse(null),
        table
            .column(Role.VERSION)
            .filter(it -> it.sqlType().equals("UInt64"))
            .map(it -> Sql.name(it.name()))
            .orElse(null),
        table.ids().isPresent(),
        table.isReplacing(),
        !table.isUsersOwn() && !table.hasTtl());
  }

  /** Whether it is the table of this id, or a copy that has all its rows. */
  public boolean continues(String earlierId) {
    return earlierId.equals(tableId) || earlierId.equals(copiedFrom);
  }

  /** A query that gives a row if the table has the document in one of these versions. */
  public Optional<String> query(
      Namespace collection, String documentId, long fromVersion, long toVersion) {
    if (id == null) {
      return Optional.empty();
    }
    return Optional.of(
        "SELECT 1 FROM %s WHERE %s = %s".formatted(Sql.name(storage), id, Sql.text(documentId))
            + (keyed ? " AND " + IdColumn.keyAmong(List.of(documentId)) : "")
            + (source == null
                ? ""
                : " AND toString(%s) = %s".formatted(source, Sql.text(collection.toString())))
            + (version == null
                ? ""
                : " AND %s BETWEEN %s AND %s"
                    .formatted(
                        version,
                        Long.toUnsignedString(fromVersion),
                        Long.toUnsignedString(toVersion)))
            + " LIMIT 1");
  }
}
