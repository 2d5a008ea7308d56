package io.millrace.runtime.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.schemas.names.Namespace;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TopicNamesTest {
  @ParameterizedTest
  @CsvSource({
    "app_db.orders, shop.app_db.orders",
    "shop-eu.orders.v2, shop.shop-eu.orders_x002E_v2",
    "db.2025 log, shop.db.2025_x0020_log",
    "db.яд, shop.db._x044F__x0434_"
  })
  void storedNamesNeverChange(String namespace, String topic) {
    assertThat(TopicNames.preferred("shop", Namespace.parse(namespace))).isEqualTo(topic);
  }

  @Test
  void namesThatKafkaConfusesHaveDistinctOnes() {
    Namespace first = new Namespace("a_b", "c");
    Namespace second = new Namespace("a", "b_c");

    assertThat(TopicNames.asKafkaSeesIt(TopicNames.preferred("p", first)))
        .isEqualTo(TopicNames.asKafkaSeesIt(TopicNames.preferred("p", second)));
    assertThat(TopicNames.distinct("p", second)).isEqualTo("p.a.b_c-5b8f934a5943");
  }

  @Test
  void longNamesStayLegalAndApartWhereverTheyAreCut() {
    List<String> topics = new ArrayList<>();
    for (int length = 1; length < 240; length++) {
      String database = "я".repeat(length / 7) + "d".repeat(length % 7);
      for (String end : List.of("a", "b")) {
        topics.add(TopicNames.preferred("shop", new Namespace(database, "ы".repeat(40) + end)));
      }
    }

    assertThat(topics)
        .doesNotHaveDuplicates()
        .allMatch(TopicNames.collections("shop").asMatchPredicate())
        .allMatch(topic -> topic.matches("[\\w.-]{1,249}"));
  }

  @Test
  void patternTakesNoTopicOfAnotherKindOrPipeline() {
    assertThat(List.of("shop.control", "shop.dead-letters", "shop2.db.orders", "my-shop.db.orders"))
        .noneMatch(TopicNames.collections("shop").asMatchPredicate());
  }
}
