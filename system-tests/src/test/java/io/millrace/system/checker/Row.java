package io.millrace.system.checker;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.bson.BsonDocument;

/** A row of a routed table, turned back into a document. */
record Row(String source, Key key, Value document) {
  private static final Set<String> NOT_FIELDS =
      Set.of("_id", "_id_type", "_source", "_changed_at", "_extra");

  /** Reads the answer to {@code SELECT * ... FORMAT RowBinaryWithNamesAndTypes}. */
  static List<Row> readAll(byte[] answer) {
    ByteBuffer in = ByteBuffer.wrap(answer).order(ByteOrder.LITTLE_ENDIAN);
    List<String> names = new ArrayList<>();
    for (int left = ColumnType.length(in); left > 0; left--) {
      names.add(ColumnType.string(in).text());
    }
    Map<String, ColumnType> columns = new LinkedHashMap<>();
    names.forEach(name -> columns.put(name, ColumnType.parse(ColumnType.string(in).text())));

    List<Row> rows = new ArrayList<>();
    while (in.hasRemaining()) {
      Map<String, Value> cells = new LinkedHashMap<>();
      columns.forEach((name, type) -> cells.put(name, type.read(in)));
      rows.add(of(cells));
    }
    return rows;
  }

  static Row of(Map<String, Value> cells) {
    Map<String, Value> fields = new LinkedHashMap<>();
    cells.forEach(
        (column, value) -> {
          if (!NOT_FIELDS.contains(column)) {
            fields.put(ColumnType.fieldName(column), value);
          }
        });
    String json = text(cells, "_extra");
    BsonDocument extra = json.isEmpty() ? new BsonDocument() : BsonDocument.parse(json);
    extra.remove("_id");
    return new Row(
        text(cells, "_source"),
        Key.parse(text(cells, "_id"), text(cells, "_id_type")),
        new Value.Fields(fields).overlay(extra));
  }

  private static String text(Map<String, Value> cells, String column) {
    if (cells.get(column) instanceof Value.Bytes bytes) {
      return bytes.text();
    }
    throw new AssertionError("The table has no text in " + column);
  }
}
