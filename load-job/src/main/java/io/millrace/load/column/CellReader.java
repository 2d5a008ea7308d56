package io.millrace.load.column;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import org.bson.BsonArray;
import org.bson.BsonBinary;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonValue;

/** Reads ClickHouse's RowBinary as the cells that {@link Fitter} describes. */
public final class CellReader {
  private final InputStream in;
  private long bytesRead;

  public CellReader(InputStream answer) {
    in = new BufferedInputStream(answer, 1 << 16);
  }

  public boolean hasMore() throws IOException {
    in.mark(1);
    boolean more = in.read() >= 0;
    in.reset();
    return more;
  }

  public long bytesRead() {
    return bytesRead;
  }

  public String text() throws IOException {
    return new String(bytes(length()), UTF_8);
  }

  public BsonValue cell(ColumnType type) throws IOException {
    if (type instanceof ColumnType.Scalar scalar) {
      return scalar.nullable() && oneByte() != 0
          ? BsonNull.VALUE
          : new BsonBinary(bytes(scalar.width() > 0 ? scalar.width() : length()));
    }
    if (type instanceof ColumnType.ArrayOf array) {
      BsonArray elements = new BsonArray();
      for (int left = length(); left > 0; left--) {
        elements.add(cell(array.element()));
      }
      return elements;
    }
    BsonDocument fields = new BsonDocument();
    if (type instanceof ColumnType.MapOf map) {
      for (int left = length(); left > 0; left--) {
        fields.put(text(), cell(map.value()));
      }
      return fields;
    }
    for (Map.Entry<String, ColumnType.Element> element :
        ((ColumnType.TupleOf) type).elements().entrySet()) {
      ColumnType inner = element.getValue().type();
      BsonValue cell = cell(inner);
      if (!cell.equals(Fitter.blank(inner))) {
        fields.put(element.getKey(), cell);
      }
    }
    return fields;
  }

  /** The value of a cell whose type was inferred. An empty one is taken for missing, as is NULL. */
  public static BsonValue valueOf(ColumnType type, BsonValue cell) {
    if (type instanceof ColumnType.Scalar scalar) {
      return cell.isNull() ? cell : Scalars.decode(scalar, cell.asBinary().getData());
    }
    if (type instanceof ColumnType.ArrayOf array) {
      return cell.asArray().isEmpty()
          ? BsonNull.VALUE
          : new BsonArray(
              cell.asArray().stream()
                  .map(
                      item ->
                          item.isArray() && item.asArray().isEmpty()
                              ? item
                              : valueOf(array.element(), item))
                  .toList());
    }
    BsonDocument fields = new BsonDocument();
    if (type instanceof ColumnType.MapOf map) {
      cell.asDocument().forEach((key, inner) -> fields.put(key, valueOf(map.value(), inner)));
    } else {
      ((ColumnType.TupleOf) type)
          .elements()
          .forEach(
              (field, it) ->
                  fields.put(
                      field,
                      valueOf(it.type(), cell.asDocument().get(field, Fitter.blank(it.type())))));
      fields.values().removeIf(BsonValue::isNull);
    }
    return fields.isEmpty() ? BsonNull.VALUE : fields;
  }

  private int length() throws IOException {
    int length = 0;
    for (int shift = 0; ; shift += 7) {
      int next = oneByte();
      length |= (next & 0x7F) << shift;
      if (next < 0x80) {
        return length;
      }
    }
  }

  private int oneByte() throws IOException {
    int next = in.read();
    if (next < 0) {
      throw cutShort();
    }
    bytesRead++;
    return next;
  }

  private byte[] bytes(int count) throws IOException {
    byte[] bytes = in.readNBytes(count);
    if (bytes.length < count) {
      throw cutShort();
    }
    bytesRead += count;
    return bytes;
  }

  private static EOFException cutShort() {
    return new EOFException("the answer ends in the middle of a row");
  }
}
