package io.millrace.load.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.load.route.Destination;
import io.millrace.runtime.config.Route;
import io.millrace.runtime.sql.TableName;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A column is written as its name and its type, as in {@code a:Int32}. */
class TablePlanTest {
  private static final Destination ORDERS =
      new Destination(new TableName("d", "orders"), Route.Options.DEFAULT);

  private static List<String> words(String cell) {
    return cell == null ? List.of() : List.of(cell.split(" ", -1));
  }

  private static List<Column> columns(String cell) {
    return words(cell).stream()
        .map(it -> it.split(":", -1))
        .map(it -> Column.of(it[0], it[1]))
        .toList();
  }

  private static TableCatalog.Found found(TableName storage, String table, String view) {
    Stamp stamp =
        new Stamp("t", Route.Options.DEFAULT, Map.of(), null, null, Set.of(), false, null);
    return new TableCatalog.Found(
        Optional.of(new Table(ORDERS, storage, "id", stamp, columns(table), "", "", "", "")),
        new View(columns(view), false, false));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      # table       | view    | wanted          | refused | limit | changing | then            | view too
      a:Int32       | a:Int32 | a:Int32         |         | 9     |          | a:Int32         | false
      a:Int32       |         | a:Int32         |         | 9     |          | a:Int32         | true
      a:Int64       | a:Int32 | a:Int64         |         | 9     |          | a:Int64         | true
      a:Int32       | a:Int32 | a:Int64 b:Bool  |         | 9     | a b      | a:Int64 b:Bool  | true
      a:Int32       | a:Int32 | a:Int64 b:Bool  |         | 1     | a        | a:Int64         | true
      a:Int32       | a:Int32 | a:Int64 b:Bool  | a       | 1     | b        | a:Int32 b:Bool  | true
      a:Int32       | a:Int32 | a:Int64 b:Bool  | a b     | 1     |          | a:Int32         | false
      a:Int32 _version:UInt64 | a:Int32 | a:Int32 _version:UInt64 | | 9 |  | a:Int32 _version:UInt64 | false
      """)
  void onlyWhatDiffersIsChanged(
      String table,
      String view,
      String wanted,
      String refused,
      int limit,
      String changing,
      String then,
      boolean replacesView) {
    assertThat(
            TablePlan.between(
                found(ORDERS.storage(), table, view),
                columns(wanted),
                Set.copyOf(words(refused)),
                limit))
        .isEqualTo(new TablePlan(columns(then), words(changing), replacesView));
  }

  @Test
  void tableOfAReplayGetsNoView() {
    TableCatalog.Found found = found(ORDERS.rebuild(), "a:Int32", null);

    assertThat(
            TablePlan.between(found, columns("a:Int64"), Set.of(), 9)
                .statements(new Ddl(null), found.table().orElseThrow()))
        .singleElement()
        .asString()
        .contains("`orders__rebuild`", "MODIFY COLUMN `a` Int64");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
      at + INTERVAL 1 DAY                      | at + INTERVAL 1 DAY | true  |
      at delete where n > 1                    | at                  | true  | n > 1
      at WHERE s = ' GROUP BY '                | at                  | true  | s = ' GROUP BY '
      at WHERE n > 1 GROUP BY k                | at                  | true  | n > 1
      f(a, ' WHERE ') TO DISK 'cold'           | f(a, ' WHERE ')     | false |
      `to disk` RECOMPRESS CODEC(ZSTD(9))      | `to disk`           | false |
      """)
  void ttlRuleIsTakenApart(String rule, String time, boolean removes, String condition) {
    assertThat(TtlRule.parse(rule + ", other"))
        .hasSize(2)
        .first()
        .extracting(TtlRule::time, TtlRule::removesRows, it -> it.condition().orElse(null))
        .containsExactly(time, removes, condition);
  }
}
