package io.millrace.schemas.names;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NamesTest {
  private static final List<String> PIECES =
      List.of("_", "x", "_x", "002E", "005F", "0000", "_x0000_", ".", "-", "3", "é", "😀", "_id");

  @ParameterizedTest
  @CsvSource({
    "price, price, price, price",
    "unit-price, unit_x002D_price, unit-price, unit-price",
    "unit price, unit_x0020_price, unit price, unit price",
    "3d, _x0033_d, 3d, 3d",
    "größe, gr_x00F6__x00DF_e, größe, größe",
    "$ref, _x0024_ref, $ref, $ref",
    "a.b, a_x002E_b, a_x002E_b, a_x002E_b",
    "a_x002E_b, a_x005F_x002E_b, a_x005F_x002E_b, a_x005F_x002E_b",
    "'', _x0000_, _x0000_, _x0000_",
    "_version, _x005F_version, _x005F_version, _version",
    "_part, _part, _x005F_part, _part",
    "null, null, null, _x006E_ull",
    "size, size, size, size",
    "size0, size0, size0, _x0073_ize0"
  })
  void storedNamesNeverChange(String field, String avro, String column, String element) {
    assertThat(Names.avroField(field, true)).isEqualTo(avro);
    assertThat(Names.column(field)).isEqualTo(column);
    assertThat(Names.tupleElement(field)).isEqualTo(element);
  }

  @Test
  void everyNameIsLegalAndComesBack() {
    Random random = new Random(1);
    for (int i = 0; i < 5_000; i++) {
      String name =
          random.ints(random.nextInt(6), 0, PIECES.size()).mapToObj(PIECES::get).collect(joining());
      String avro = Names.avroField(name, true);
      String column = Names.column(name);
      String topic = Names.topicPart(name);

      assertThat(avro).matches("[A-Za-z_]\\w*").isNotEqualTo("_id");
      assertThat(column).isNotEmpty().doesNotContain(".").isNotEqualTo("_id");
      assertThat(topic).matches("[\\w-]+");
      assertThat(
              List.of(avro, Names.avroField(name, false), column, Names.tupleElement(name), topic))
          .extracting(Names::original)
          .containsOnly(name);
    }
  }
}
