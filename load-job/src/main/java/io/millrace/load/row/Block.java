package io.millrace.load.row;

import io.millrace.load.column.ColumnBuffer;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Rows for one table, column by column, as a Native insert sends them. Not thread-safe. */
public final class Block {
  private final Layout layout;
  final ColumnBuffer[] columns;
  private int rows;
  private long bytes;

  public Block(Layout layout) {
    this.layout = layout;
    columns =
        layout.slots().stream()
            .map(slot -> new ColumnBuffer(slot.type()))
            .toArray(ColumnBuffer[]::new);
  }

  public Layout layout() {
    return layout;
  }

  public int rows() {
    return rows;
  }

  /** An estimate, on the high side. */
  public long bytes() {
    return bytes;
  }

  void endRow(long rowBytes) {
    rows++;
    bytes += rowBytes;
  }

  void dropUnfinishedRow() {
    for (ColumnBuffer column : columns) {
      column.truncate(rows);
    }
  }

  public void writeTo(OutputStream out) throws IOException {
    writeTo(out, column -> true);
  }

  /** Writes only the columns of some names. */
  public void writeTo(OutputStream out, Predicate<String> wanted) throws IOException {
    List<Integer> chosen =
        IntStream.range(0, columns.length)
            .filter(i -> wanted.test(layout.slots().get(i).name()))
            .boxed()
            .toList();
    ColumnBuffer.writeBlock(
        chosen.stream().map(i -> layout.slots().get(i).name()).toList(),
        chosen.stream().map(i -> columns[i]).toList(),
        rows,
        out);
  }
}
