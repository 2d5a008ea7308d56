package io.millrace.ops.verify;

import static java.util.stream.Collectors.joining;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.column.CellReader;
import io.millrace.load.table.Column;
import io.millrace.load.table.IdColumn;
import io.millrace.load.table.Role;
import io.millrace.load.table.Table;
import io.millrace.runtime.sql.Sql;
import io.millrace.schemas.event.DocumentKey;
import io.millrace.schemas.names.Namespace;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.bson.BsonValue;

/**
 * ClickHouse's side of a comparison: one collection's rows, as a reader of the routed name gets
 * them, and what the table promises of them.
 */
final class Rows {
  /**
   * One row.
   *
   * @param stray whether its {@code _source} is no collection that the pipeline has ever had
   * @param bytes its size as it was read
   */
  record Row(DocumentKey key, boolean stray, List<BsonValue> cells, String extra, long bytes) {}

  private final ClickHouse clickHouse;
  private final Table table;
  private final RowCheck check;
  private final Pairing pairing;

  Rows(ClickHouse clickHouse, Table table, RowCheck check, Pairing pairing) {
    this.clickHouse = clickHouse;
    this.table = table;
    this.check = check;
    this.pairing = pairing;
  }

  Table table() {
    return table;
  }

  RowCheck check() {
    return check;
  }

  /** A document's key as far as the table keeps it. */
  DocumentKey keyOf(DocumentKey document) {
    return has(Role.ID_TYPE) ? document : new DocumentKey(document.id(), "");
  }

  /** Whether a document has one row that counts. Otherwise any of its rows may be the latest. */
  boolean areUnique() {
    return areAttributable() && (isOneRowEach() || has(Role.VERSION));
  }

  /** Whether a row with no document is a fault. */
  boolean followDeletes() {
    return areAttributable()
        && !table.options().ignoreDeletes()
        && (table.appliesDeletes() || (has(Role.OP) && has(Role.VERSION)));
  }

  /** At least as many as there are. */
  long estimate() {
    String sql = "SELECT count() AS n FROM " + Sql.name(table.storage());
    return clickHouse.rows(sql).get(0).path("n").asLong();
  }

  /** Reads the rows whose id has this remainder, in the division of {@link Slice}. */
  void each(Slice slice, Consumer<Row> action) {
    each(
        slice.count() == 1
            ? "1"
            : "CRC32(%s) %% %d = %d".formatted(text(Role.ID), slice.count(), slice.index()),
        action);
  }

  /** Reads the rows with these ids, whatever their types. */
  void each(Collection<DocumentKey> keys, Consumer<Row> action) {
    List<String> ids = keys.stream().map(DocumentKey::id).distinct().toList();
    String keyed = hasTypedId() ? IdColumn.keyAmong(ids) + " AND " : "";
    each(keyed + "%s IN (%s)".formatted(text(Role.ID), Sql.texts(ids)), action);
  }

  private void each(String condition, Consumer<Row> action) {
    String source = pairing.collection().toString();
    boolean hasSource = has(Role.SOURCE);
    clickHouse.read(
        query(condition),
        answer -> {
          CellReader in = new CellReader(answer);
          while (in.hasMore()) {
            long start = in.bytesRead();
            DocumentKey key = new DocumentKey(in.text(), in.text());
            boolean stray = !in.text().equals(source) && hasSource;
            String extra = in.text();
            List<BsonValue> cells = new ArrayList<>(check.fields().size());
            for (RowCheck.Field field : check.fields()) {
              cells.add(in.cell(field.type()));
            }
            action.accept(new Row(key, stray, cells, extra, in.bytesRead() - start));
          }
          return true;
        });
  }

  private String query(String condition) {
    // The casts keep the answer readable if load widens a column in the meantime.
    String columns =
        Stream.concat(
                Stream.of(Role.ID, Role.ID_TYPE, Role.SOURCE, Role.EXTRA).map(this::text),
                check.fields().stream()
                    .map(
                        it ->
                            "CAST(%s, %s)"
                                .formatted(
                                    Sql.name(it.column().name()), Sql.text(it.type().wire()))))
            .collect(joining(", "));
    boolean stored = table.isUsersOwn() || hasTypedId();
    String rows =
        Sql.name(stored ? table.storage() : table.destination().name())
            + (stored && table.isReplacing() ? " FINAL" : "")
            + " WHERE %s AND %s".formatted(condition, ofThisCollection());
    if (areUnique() && !isOneRowEach()) {
      String identity =
          Stream.of(Role.ID, Role.ID_TYPE, Role.SOURCE)
              .flatMap(role -> name(role).stream())
              .collect(joining(", "));
      rows =
          "(SELECT * FROM %s ORDER BY %s, %s DESC LIMIT 1 BY %2$s) WHERE 1"
              .formatted(rows, identity, name(Role.VERSION).orElseThrow());
    }
    return "SELECT %s FROM %s".formatted(columns, rows)
        + (stored ? name(Role.DELETED).map(" AND %s = 0"::formatted).orElse("") : "")
        + (has(Role.OP) ? " AND %s != 'd'".formatted(text(Role.OP)) : "");
  }

  /** The first collection of a mirror also answers for the rows that belong to none. */
  private String ofThisCollection() {
    if (!has(Role.SOURCE)) {
      return "1";
    }
    String mine = "%s = %s".formatted(text(Role.SOURCE), Sql.text(pairing.collection().toString()));
    if (!table.isMirror() || !pairing.isFirst()) {
      return mine;
    }
    return "(%s OR %s NOT IN (%s))"
        .formatted(
            mine,
            text(Role.SOURCE),
            Sql.texts(pairing.everFed().stream().map(Namespace::toString).toList()));
  }

  /** The view then lacks the key's text, so the rows are read as it reads them. */
  private boolean hasTypedId() {
    return table.ids().filter(ids -> IdColumn.of(ids) != IdColumn.TEXT).isPresent();
  }

  private boolean isOneRowEach() {
    return table.isUsersOwn() ? table.appliesDeletes() : !table.options().history();
  }

  private boolean areAttributable() {
    return has(Role.SOURCE) || pairing.everFed().size() == 1;
  }

  private boolean has(Role role) {
    return table.column(role).isPresent();
  }

  private Optional<String> name(Role role) {
    return table.column(role).map(column -> Sql.name(column.name()));
  }

  /** A column as a String; a plain one is left as it is, so that its index serves. */
  private String text(Role role) {
    Optional<Column> column = table.column(role);
    if (column.isEmpty()) {
      return "''";
    }
    String name = Sql.name(column.get().name());
    return List.of("String", "LowCardinality(String)").contains(column.get().sqlType())
        ? name
        : "ifNull(toString(%s), '')".formatted(name);
  }
}
