package io.millrace.ops.verify;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.load.column.CellReader;
import io.millrace.load.column.Dates;
import io.millrace.load.route.Destination;
import io.millrace.load.table.Column;
import io.millrace.load.table.Stamp;
import io.millrace.load.table.Table;
import io.millrace.runtime.config.Route;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.event.DocumentKey;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.time.ZoneOffset;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RowCheckTest {
  /** Each case has a column {@code v} and its RowBinary, {@code _extra}, and the field at fault. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {v: 7}               | Nullable(Int8)              | 0007       |                 |
          {v: 7}               | Nullable(Int8)              | 0008       |                 | v
          {v: 7}               | Nullable(Int8)              | 01         |                 | v
          {v: null}            | Nullable(Int8)              | 01         |                 |
          {}                   | Nullable(Int8)              | 0000       |                 | v
          {v: 7}               | Nullable(Int8)              | 01         | {"v": 7.0}      |
          {v: 'x'}             | Nullable(Int8)              | 01         | {"v": "x"}      |
          {v: 'x'}             | Nullable(Int8)              | 01         |                 | v
          {v: 'x'}             | Nullable(Int8)              | 01         | {"v": "y"}      | v
          {v: 'x'}             | Nullable(Int8)              | 0005       | {"v": "x"}      | v
          {v: 7}               | Nullable(Int8)              | 0007       | {"v": 8}        | v
          {w: 1}               | Nullable(Int8)              | 01         | {"w": 1}        |
          {w: 1}               | Nullable(Int8)              | 01         |                 | w
          {}                   | Nullable(Int8)              | 01         | {"w": 1}        | w
          {}                   | Nullable(Int8)              | 01         | not JSON        | _extra
          {v: 0.25}            | Nullable(Decimal(9, 1))     | 0002000000 | {"v": 0.25}     |
          {v: 0.25}            | Nullable(Decimal(9, 1))     | 0002000000 |                 | v
          {v: {a: 1, b: 2}}    | Tuple(a Nullable(Int8))     | 0001       | {"v": {"b": 2}} |
          {v: {a: 1, b: 2}}    | Tuple(a Nullable(Int8))     | 0001       |                 | v.b
          {v: {a: 1}}          | Tuple(a Nullable(Int8))     | 0002       |                 | v.a
          {v: {}}              | Tuple(a Nullable(Int8))     | 0002       |                 | v.a
          {v: [1, 2]}          | Array(Nullable(Int8))       | 0200020001 |                 | v
          {v: [1, 'x']}        | Array(Nullable(Int8))       | 02000101   | {"v": [1, "x"]} |
          {v: [1, 'x']}        | Array(Nullable(Int8))       | 02000201   | {"v": [1, "x"]} | v
          {v: {a: 1}}          | Map(String, Nullable(Int8)) | 0101610001 |                 |
          {v: {b: 1}}          | Map(String, Nullable(Int8)) | 0101610001 |                 | v.b
          {v: {}}              | Map(String, Nullable(Int8)) | 01016101   |                 | v.a
          """)
  void rowIsRightOnlyIfItKeepsEveryValueAndNoOther(
      String document, String type, String bytes, String extra, String fault) throws IOException {
    Column column = Column.of("v", type);
    List<Column> columns = List.of(column, Column.of("_extra", "String"));
    Destination name = new Destination(new TableName("shop", "orders"), Route.Options.DEFAULT);
    Table table =
        new Table(
            name,
            name.storage(),
            "id",
            Stamp.fresh(name.options()),
            columns,
            "MergeTree",
            "",
            "",
            "");
    BsonValue cell =
        new CellReader(new ByteArrayInputStream(HexFormat.of().parseHex(bytes)))
            .cell(column.type());

    assertThat(
            new RowCheck(table, columns, Dates.wide(ZoneOffset.UTC))
                .fault(RawBsonDocument.parse(document), List.of(cell), extra == null ? "" : extra)
                .orElse(null))
        .isEqualTo(fault);
  }

  @Test
  void keySetTellsKeysApartAsItGrows() {
    KeySet keys = new KeySet();

    assertThat(IntStream.range(0, 50_000)).allMatch(id -> keys.add(key(id, "number")));
    assertThat(IntStream.range(0, 50_000))
        .allMatch(id -> keys.contains(key(id, "number")) && !keys.contains(key(id, "string")));
  }

  private static DocumentKey key(int id, String type) {
    return new DocumentKey(Integer.toString(id), type);
  }
}
