package io.millrace.system.checker;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.bson.BsonBinary;
import org.bson.BsonDateTime;
import org.bson.BsonDocument;
import org.bson.BsonDouble;
import org.bson.BsonInt64;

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
          if (!NOT_FIELDS.contains(column) && !column.startsWith("_id.")) {
            fields.put(ColumnType.fieldName(column), value);
          }
        });
    String json = text(cells, "_extra");
    BsonDocument extra = json.isEmpty() ? new BsonDocument() : BsonDocument.parse(json);
    extra.remove("_id");
    return new Row(text(cells, "_source"), key(cells), new Value.Fields(fields).overlay(extra));
  }

  /** An id is its text, unless all of a table's are numbers, all dates or all binary. */
  private static Key key(Map<String, Value> cells) {
    Value id = cells.get("_id");
    String type = text(cells, "_id_type");
    Key key;
    if (id instanceof Value.Whole whole) {
      key = Key.of(new BsonInt64(whole.number()));
    } else if (id instanceof Value.Real real) {
      key = Key.of(new BsonDouble(real.number()));
    } else if (id instanceof Value.Millis date) {
      key = Key.of(new BsonDateTime(date.sinceEpoch()));
    } else if (type.equals("binData")
        && id instanceof Value.Bytes bytes
        && !bytes.text().startsWith("{\"$binary")) {
      key = Key.of(new BsonBinary(bytes.bytes()));
    } else {
      key = Key.parse(text(cells, "_id"), type);
    }
    return new Key(type, key.id());
  }

  private static String text(Map<String, Value> cells, String column) {
    if (cells.get(column) instanceof Value.Bytes bytes) {
      return bytes.text();
    }
    throw new AssertionError("The table has no text in " + column);
  }
}
