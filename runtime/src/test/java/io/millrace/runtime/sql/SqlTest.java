package io.millrace.runtime.sql;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class SqlTest {
  @Test
  void textStaysText() {
    assertThat(Sql.name("a`b\\'\n\0")).isEqualTo("`a\\`b\\\\'\\n\\0`");
    assertThat(Sql.text("a`b\\'")).isEqualTo("'a`b\\\\\\''");
    assertThat(Sql.unquote("`a\\`b\\\\'\\n\\0`")).isEqualTo("a`b\\'\n\0");
  }

  @Test
  void commasInBracketsAndQuotesDoNotSplit() {
    assertThat(Sql.arguments("Tuple(`a,)` Decimal(9, 2), b Enum8('x\\', (' = 1)) AND MORE"))
        .containsExactly("`a,)` Decimal(9, 2)", "b Enum8('x\\', (' = 1)");
  }

  @Test
  void expressionReadsColumnsAndNotFunctionsElementsOrText() {
    assertThat(Sql.columnsIn("lower(address.city), concat(`unit price`, 'n'), `a b`.c"))
        .containsExactlyInAnyOrder("address", "unit price", "a b");
  }
}
