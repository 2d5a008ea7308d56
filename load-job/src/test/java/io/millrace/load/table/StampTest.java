package io.millrace.load.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.runtime.config.Route;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.schemas.names.Namespace;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StampTest {
  private static TopicEntry topic(String name, int generation, String id) {
    return new TopicEntry(
        new Namespace("app", "orders"), name, "T", 1, generation, false, "", id, 0);
  }

  @ParameterizedTest
  @CsvSource({
    "shop,  7, x, SAFE",
    "shop,  8, y, SAFE",
    "other, 8, y, SAFE",
    "shop,  7, y, SPENT",
    "shop,  6, y, SPENT",
    "other, 7, y, SPENT",
    "other, 6, y, OUTRANKED"
  })
  void topicFeedsATableOnlyIfItsVersionsAreNew(
      String name, int generation, String id, Stamp.Rank rank) {
    Stamp stamp = Stamp.fresh(Route.Options.DEFAULT).fedBy(List.of(topic("shop", 7, "x")), false);

    assertThat(stamp.rankOf(topic(name, generation, id))).isEqualTo(rank);
  }
}
