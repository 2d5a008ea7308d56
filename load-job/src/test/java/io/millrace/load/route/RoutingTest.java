package io.millrace.load.route;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.load.TestPipelines;
import io.millrace.schemas.names.Namespace;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class RoutingTest {
  private final Routing routing =
      new Routing(
          TestPipelines.of(
              "table.prefix: ods_",
              """
              route:
                - {source-table: shard_.*.orders, sink-table: ods.orders}
                - {source-table: shard_1.orders, sink-table: ods.orders}
                - {source-table: shard_.*.orders, sink-table: ods.changes, mode: history}
                - {source-table: logs..*, sink-table: raw.<>_v1, replace-symbol: <>, deletes: ignore}
                - {source-table: app.clicks, sink-table: app.ods_views, deletes: ignore}
              """));

  private List<String> tablesOf(String collection) {
    return routing.of(Namespace.parse(collection)).stream()
        .map(it -> it.name().toString())
        .toList();
  }

  @Test
  void collectionWithNoRouteGetsThePrefix() {
    assertThat(tablesOf("app.2025 log")).containsExactly("app.ods_2025 log");
  }

  @Test
  void collectionGoesOnceToTheTableOfEachRouteThatMatches() {
    assertThat(tablesOf("shard_1.orders")).containsExactly("ods.orders", "ods.changes");
  }

  @Test
  void symbolStandsForTheCollection() {
    assertThat(tablesOf("logs.web")).containsExactly("raw.web_v1");
    assertThat(routing.of(Namespace.parse("logs.web")).get(0).options().ignoreDeletes()).isTrue();
  }

  @Test
  void routeSetsItsTablesOptionsForACollectionThatGoesThereByDefault() {
    assertThat(routing.of(Namespace.parse("app.views")))
        .isEqualTo(routing.of(Namespace.parse("app.clicks")));
  }

  @Test
  void collectionNamedLikeOneOfOurTablesGetsATableOfItsOwn() {
    assertThat(
            Stream.of("a__rows", "a__x005F_rows", "a__rebuild", "a___rows", "a__rowsy")
                .flatMap(name -> tablesOf("app." + name).stream()))
        .containsExactly(
            "app.ods_a__x005F_rows",
            "app.ods_a__x005F_x005F_rows",
            "app.ods_a__x005F_rebuild",
            "app.ods_a___x005F_rows",
            "app.ods_a__rowsy");
  }

  @Test
  void namesTooLongForAFileStayApart() {
    String head = "заказы".repeat(15);

    assertThat(List.of(tablesOf("app." + head + "1").get(0), tablesOf("app." + head + "2").get(0)))
        .doesNotHaveDuplicates()
        .allMatch(name -> name.matches("app\\.ods_(заказы){4}[а-я]{0,5}_[0-9a-f]{12}"));
  }
}
