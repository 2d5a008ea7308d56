package io.millrace.ops.verify;

import static java.util.stream.Collectors.joining;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.column.ColumnBuffer;
import io.millrace.load.table.Table;
import io.millrace.load.table.TtlRule;
import io.millrace.runtime.sql.Sql;
import io.millrace.schemas.binary.BsonCursor;
import io.millrace.schemas.event.DocumentKey;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.bson.BsonDocument;

/** Asks ClickHouse whether a table's TTL would have removed the row that a document would have. */
final class Expiry {
  private final ClickHouse clickHouse;
  private final String condition;
  private final List<RowCheck.Field> fields;
  private final boolean decidable;

  private Expiry(ClickHouse clickHouse, Table table, RowCheck check, String condition) {
    this.clickHouse = clickHouse;
    this.condition = condition;
    Set<String> read = Sql.columnsIn(condition);
    fields = check.fields().stream().filter(it -> read.contains(it.column().name())).toList();
    decidable =
        !fields.isEmpty()
            && fields.size()
                == table.columns().stream().filter(it -> read.contains(it.name())).count();
  }

  /** Nothing for a table that never removes a row. */
  static Optional<Expiry> of(ClickHouse clickHouse, Table table, RowCheck check) {
    String condition =
        table.ttl().map(TtlRule::parse).orElse(List.of()).stream()
            .filter(TtlRule::removesRows)
            .map(
                rule ->
                    "(%s) <= now()".formatted(rule.time())
                        + rule.condition().map(" AND (%s)"::formatted).orElse(""))
            .collect(joining(" OR "));
    return condition.isEmpty()
        ? Optional.empty()
        : Optional.of(new Expiry(clickHouse, table, check, condition));
  }

  /** False if the TTL reads a column that the document does not give, such as _changed_at. */
  boolean isDecidable() {
    return decidable;
  }

  /** Those of the keys whose rows may have expired. */
  Set<DocumentKey> expired(Documents documents, Collection<DocumentKey> keys) {
    if (!decidable) {
      return Set.copyOf(keys);
    }
    List<DocumentKey> order = new ArrayList<>();
    List<ColumnBuffer> columns = fields.stream().map(it -> new ColumnBuffer(it.type())).toList();
    documents.each(
        keys,
        (key, raw) -> {
          BsonDocument document = BsonCursor.decode(raw);
          order.add(key);
          for (int i = 0; i < fields.size(); i++) {
            columns.get(i).put(fields.get(i).cellOf(document));
          }
        });
    Set<DocumentKey> expired = new HashSet<>();
    if (!order.isEmpty()) {
      String sql = "SELECT ifNull(%s, 0) FROM format(Native, unhex('%s'))";
      byte[] answers =
          clickHouse.read(
              sql.formatted(condition, block(columns, order.size())), in -> in.readAllBytes());
      for (int i = 0; i < answers.length; i++) {
        if (answers[i] != 0) {
          expired.add(order.get(i));
        }
      }
    }
    return expired;
  }

  private String block(List<ColumnBuffer> columns, int rows) {
    List<String> names = fields.stream().map(field -> field.column().name()).toList();
    ByteArrayOutputStream block = new ByteArrayOutputStream();
    try {
      ColumnBuffer.writeBlock(names, columns, rows, block);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return HexFormat.of().formatHex(block.toByteArray());
  }
}
