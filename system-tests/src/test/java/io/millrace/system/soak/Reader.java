package io.millrace.system.soak;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Table;

/**
 * Queries each table in turn all through a soak. No answer may hold a document twice, or lack one
 * that the workload never deletes.
 */
final class Reader {
  private final Shop shop;
  private int answers;
  private int byVector;

  Reader(Shop shop) {
    this.shop = shop;
  }

  /** Asks once. A server that is down, or has just been restored, may give no answer. */
  void read(int step) {
    Table table = shop.all().get(step % shop.all().size()).table();
    boolean vector;
    String counts;
    try {
      vector = usesVector(table);
      counts = table.rows("count() - uniqExact(_id), countIf(toString(_id) LIKE '-%')").get(0);
      vector &= usesVector(table);
    } catch (RuntimeException | AssertionError unanswered) {
      return;
    }
    // Under FINAL, a document that moves to another partition shows twice for a moment.
    if (vector || !table.routedName().equals(shop.ledger().table().routedName())) {
      assertThat(counts).as("rows too many in %s", table.sql()).startsWith("0|");
    }
    if (table.routedName().equals(shop.accounts().table().routedName())) {
      assertThat(counts)
          .as("lasting documents in %s", table.sql())
          .endsWith("|" + Workload.LASTING_IDS);
    }
    answers++;
    byVector += vector ? 1 : 0;
  }

  private static boolean usesVector(Table table) {
    return table.property("as_select").contains("_millrace_state");
  }

  int answers() {
    return answers;
  }

  int answersByVector() {
    return byVector;
  }
}
