package io.millrace.load.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.schemas.binary.ByteSink;
import io.millrace.schemas.event.DocumentKey;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.bson.BsonArray;
import org.bson.BsonValue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class IdColumnTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
                                                    | TEXT  | false
      2147483647, -2147483648, 7.0                  | INT32 | false
      1, 2147483648                                 | INT64 | false
      1, 9007199254740993                           | INT64 | false
      9007199254740992, 0.5, NumberDecimal('19.99') | FLOAT | false
      9007199254740993, 0.5                         | TEXT  | false
      1, NaN                                        | TEXT  | false
      NumberDecimal('0.1234567890123456')           | TEXT  | false
      {$date: -1}, {$date: 1}                       | DATE  | false
      ISODate('2300-01-01T00:00:00Z')               | TEXT  | false
      BinData(0, 'AA=='), BinData(3, 'AQ==')        | BYTES | false
      1, '1'                                        | TEXT  | true
      1, {$date: 1}                                 | TEXT  | true
      'a', {a: 1}, ObjectId('65a1b2c3d4e5f60718293a4b') | TEXT | false
      """)
  void idsHaveATypeThatShowsEachExactly(String ids, IdColumn column, boolean mayNarrow) {
    Set<IdKind> kinds = new HashSet<>();
    for (BsonValue id : BsonArray.parse("[" + Objects.toString(ids, "") + "]")) {
      ByteSink key = new ByteSink();
      DocumentKey.of(id).writeTo(key);
      kinds.add(IdKind.of(key.readFrom(0)));
      assertThat(kinds).contains(IdKind.of(DocumentKey.of(id)));
    }

    assertThat(IdColumn.of(kinds)).isEqualTo(column);
    assertThat(IdColumn.mayNarrow(kinds)).isEqualTo(mayNarrow);
  }

  @Test
  void lookUpNamesEachNumberThatItsIdsMayBeSortedBy() {
    assertThat(IdColumn.keyAmong(List.of("7", "a8", "{\"$date\": {\"$numberLong\": \"-5\"}}")))
        .isEqualTo("_millrace_id IN (-5, 0, 7)");
  }
}
