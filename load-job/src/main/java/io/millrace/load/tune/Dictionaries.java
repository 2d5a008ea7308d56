package io.millrace.load.tune;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.JsonNode;
import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.column.ColumnType;
import io.millrace.load.column.TypeMapping;
import io.millrace.load.table.Column;
import io.millrace.load.table.IdColumn;
import io.millrace.load.table.Table;
import io.millrace.load.table.TableManager;
import io.millrace.runtime.sql.Sql;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Makes text that has few different values {@code LowCardinality}, wherever it is in a column. */
record Dictionaries(ClickHouse clickHouse, TableManager tables) {
  /** A smaller table is fast enough, and says too little about its values. */
  static final long MIN_ROWS = 100_000;

  private static final int MAX_DIFFERENT = 1_000;
  private static final int MIN_VALUES = 20_000;
  private static final long SAMPLE_BYTES = 256 << 20;

  /** A column or an element of one, as a query names it. */
  record Text(String sql, boolean inArray) {
    private Text inside(ColumnType.Element element) {
      return new Text(sql + "." + Sql.name(element.name()), inArray);
    }

    private String isRepetitive() {
      String values = inArray ? "Array(arrayFlatten(" + sql + "))" : "(" + sql + ")";
      return "uniq%1$s <= %2$d AND count%1$s >= %3$d".formatted(values, MAX_DIFFERENT, MIN_VALUES);
    }
  }

  /** One attempt. ClickHouse converts the stored values in the background. */
  void apply(Table table) {
    List<Text> texts = candidates(table);
    if (texts.isEmpty()) {
      return;
    }
    String sql =
        "SELECT %s AS few FROM %s SETTINGS max_rows_to_read = %d, max_bytes_to_read = %d, read_overflow_mode = 'break'"
            .formatted(
                texts.stream().map(Text::isRepetitive).collect(joining(", ", "[", "]")),
                Sql.name(table.storage()),
                10 * MIN_ROWS,
                SAMPLE_BYTES);
    List<JsonNode> answer = clickHouse.rows(sql);
    Set<Text> chosen =
        IntStream.range(0, texts.size())
            .filter(i -> answer.stream().anyMatch(row -> row.path("few").path(i).asInt() == 1))
            .mapToObj(texts::get)
            .collect(toSet());
    tables.change(table, now -> columns(now, chosen));
  }

  /** The plain text of the columns whose type is Millrace's choice, and that nothing else reads. */
  static List<Text> candidates(Table table) {
    Set<String> read = Sql.columnsIn(String.join(" ", table.customizations()));
    List<Text> texts = new ArrayList<>();
    for (Column column : table.columns()) {
      if (table.infers(column)
          && TypeMapping.isInferred(column.type())
          && !column.inKey()
          && !read.contains(column.name())
          && !column.name().equals(IdColumn.FIELDS)) {
        withDictionaries(
            column,
            text -> {
              texts.add(text);
              return false;
            });
      }
    }
    return texts;
  }

  static List<Column> columns(Table table, Set<Text> chosen) {
    return table.columns().stream().map(it -> withDictionaries(it, chosen::contains)).toList();
  }

  private static Column withDictionaries(Column column, Predicate<Text> wanted) {
    Text whole = new Text(Sql.name(column.name()), false);
    return column.withType(withDictionaries(column.type(), whole, wanted));
  }

  private static ColumnType withDictionaries(ColumnType type, Text at, Predicate<Text> wanted) {
    if (type instanceof ColumnType.Scalar scalar) {
      boolean plain = scalar.isText() && scalar.sql().equals(scalar.wire());
      return plain && wanted.test(at) ? scalar.withDictionary() : type;
    }
    if (type instanceof ColumnType.TupleOf tuple) {
      return tuple.mapParts(
          (field, part) ->
              withDictionaries(
                  part, at.inside(requireNonNull(tuple.elements().get(field))), wanted));
    }
    return type instanceof ColumnType.ArrayOf array
        ? new ColumnType.ArrayOf(withDictionaries(array.element(), new Text(at.sql, true), wanted))
        : type;
  }
}
