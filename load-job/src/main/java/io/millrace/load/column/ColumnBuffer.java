package io.millrace.load.column;

import io.millrace.schemas.binary.ByteSink;
import io.millrace.schemas.binary.ByteSource;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.bson.BsonNull;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** One column of a batch, already in ClickHouse's Native format. Not thread-safe. */
public final class ColumnBuffer {
  private static final ColumnType KEY = ColumnType.parse("String");
  private static final ColumnBuffer[] NO_PARTS = {};

  private enum Form {
    SCALAR,
    ARRAY,
    /** An array of two parts: keys and values. */
    MAP,
    TUPLE
  }

  private final ColumnType type;
  private final Form form;
  private final @Nullable ByteSink nulls;

  /** A scalar's values, or where each array or map ends among its items. */
  private final ByteSink data = new ByteSink();

  private final ColumnBuffer[] parts;
  private final int width;
  private final byte[] zero;
  private long items;

  /** The last truncation of a String column, from which the next one counts. */
  private int keptStrings;

  private int keptBytes;

  public ColumnBuffer(ColumnType type) {
    this.type = type;
    ColumnType.Scalar scalar = type instanceof ColumnType.Scalar it ? it : null;
    nulls = scalar != null && scalar.nullable() ? new ByteSink() : null;
    width = scalar == null ? Long.BYTES : scalar.width();
    zero = scalar == null || width == 0 ? new byte[1] : Scalars.zero(scalar);
    if (type instanceof ColumnType.ArrayOf array) {
      form = Form.ARRAY;
      parts = buffers(Stream.of(array.element()));
    } else if (type instanceof ColumnType.MapOf map) {
      form = Form.MAP;
      parts = buffers(Stream.of(KEY, map.value()));
    } else if (type instanceof ColumnType.TupleOf tuple) {
      form = Form.TUPLE;
      parts = buffers(tuple.elements().values().stream().map(ColumnType.Element::type));
    } else {
      form = Form.SCALAR;
      parts = NO_PARTS;
    }
  }

  private static ColumnBuffer[] buffers(Stream<ColumnType> types) {
    return types.map(ColumnBuffer::new).toArray(ColumnBuffer[]::new);
  }

  /** Starts a scalar that is not null, and returns where its bytes go. */
  public ByteSink value() {
    if (nulls != null) {
      nulls.put(0);
    }
    return data;
  }

  /** A Tuple's element, an array's items, or a map's keys (0) and values (1). */
  ColumnBuffer part(int index) {
    return parts[index];
  }

  /** Ends an array or a map, whose items have gone into its parts. */
  void endItems(long count) {
    items += count;
    data.int64(items);
  }

  public void putBlank() {
    switch (form) {
      case SCALAR -> {
        if (nulls != null) {
          nulls.put(1);
        }
        data.put(zero);
      }
      case ARRAY, MAP -> endItems(0);
      case TUPLE -> {
        for (ColumnBuffer part : parts) {
          part.putBlank();
        }
      }
    }
  }

  /** Adds a cell that {@link Fitter} made for this column's type. */
  public void put(BsonValue cell) {
    if (cell.isNull()) {
      putBlank();
      return;
    }
    switch (form) {
      case SCALAR -> {
        byte[] bytes = cell.asBinary().getData();
        if (width == 0) {
          value().sized(bytes, 0, bytes.length);
        } else {
          value().put(bytes);
        }
      }
      case ARRAY -> {
        cell.asArray().forEach(parts[0]::put);
        endItems(cell.asArray().size());
      }
      case MAP -> {
        for (Map.Entry<String, BsonValue> entry : cell.asDocument().entrySet()) {
          parts[0].value().sized(entry.getKey());
          parts[1].put(entry.getValue());
        }
        endItems(cell.asDocument().size());
      }
      case TUPLE -> {
        int index = 0;
        for (String field : ((ColumnType.TupleOf) type).elements().keySet()) {
          parts[index++].put(cell.asDocument().get(field, BsonNull.VALUE));
        }
      }
    }
  }

  /** Forgets whatever follows the first values, as after a record that broke off. */
  public void truncate(int values) {
    if (nulls != null) {
      nulls.truncate(values);
    }
    int inParts = values;
    switch (form) {
      case SCALAR -> data.truncate(width > 0 ? values * width : endOfStrings(values));
      case ARRAY, MAP -> {
        data.truncate(values * width);
        items = values == 0 ? 0 : data.readFrom((values - 1) * width).int64();
        inParts = (int) items;
      }
      case TUPLE -> {}
    }
    for (ColumnBuffer part : parts) {
      part.truncate(inParts);
    }
  }

  private int endOfStrings(int count) {
    ByteSource strings = data.readFrom(keptBytes);
    for (; keptStrings < count; keptStrings++) {
      strings.skip((int) strings.varint());
    }
    keptBytes = strings.position();
    return keptBytes;
  }

  /** Writes a Native block of these columns, each of which has this many rows. */
  public static void writeBlock(
      List<String> names, List<ColumnBuffer> columns, int rows, OutputStream out)
      throws IOException {
    ByteSink header = new ByteSink();
    header.varint(columns.size());
    header.varint(rows);
    for (int i = 0; i < columns.size(); i++) {
      header.sized(names.get(i));
      header.sized(columns.get(i).type.wire());
      header.writeTo(out);
      header.truncate(0);
      columns.get(i).writeValues(out);
    }
  }

  private void writeValues(OutputStream out) throws IOException {
    if (nulls != null) {
      nulls.writeTo(out);
    }
    data.writeTo(out);
    for (ColumnBuffer part : parts) {
      part.writeValues(out);
    }
  }
}
