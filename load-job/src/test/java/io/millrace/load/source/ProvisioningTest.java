package io.millrace.load.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.millrace.load.clickhouse.ClickHouseProcess;
import io.millrace.load.route.Destination;
import io.millrace.load.table.Stamp;
import io.millrace.load.table.Table;
import io.millrace.load.table.TopicReady;
import io.millrace.runtime.config.Route;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.retry.RestartException;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.names.Namespace;
import io.millrace.schemas.types.Kind;
import io.millrace.schemas.types.Shape;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProvisioningTest {
  private static TopicEntry topic(int generation) {
    return new TopicEntry(
        new Namespace("d", "a"), "p.d.a", "T1", 2, generation, false, "", "G" + generation, 0);
  }

  private static TopicReady ready(int generation, String token, String engine, long startedAt) {
    Destination name = new Destination(new TableName("d", "a"), Route.Options.DEFAULT);
    Stamp stamp =
        new Stamp(token, Route.Options.DEFAULT, Map.of(), null, null, Set.of(), false, null);
    return TopicReady.of(
        topic(generation),
        List.of(new Table(name, name.storage(), "id", stamp, List.of(), engine, "", "", "")),
        Set.of(),
        new ClickHouseProcess("s", startedAt));
  }

  @ParameterizedTest
  @CsvSource({
    "7, false, 9999, false",
    "7, false, 10000, true",
    "8, false, 0, true",
    "7, true, 0, true"
  })
  void tableThatFailedIsTriedAgainOnNewsOrAfterTenSeconds(
      int generation, boolean newField, long laterMillis, boolean tried) {
    TableFailure failure =
        new TableFailure("why", false, List.of(topic(7)), List.of(Shape.Document.EMPTY), 500);
    Shape.Document shape =
        new Shape.Document(newField ? Map.of("n", new Shape.Scalar(Kind.INT32)) : Map.of());

    assertThat(
            failure.isWorthRetrying(List.of(topic(generation)), List.of(shape), 500 + laterMillis))
        .isEqualTo(tried);
  }

  @ParameterizedTest
  @CsvSource(
      textBlock =
          """
      7, t1, ReplacingMergeTree,           102,
      7, t1, ReplacingMergeTree,           103, ClickHouse has restarted
      7, t1, ReplicatedReplacingMergeTree, 900,
      8, t1, ReplacingMergeTree,           100, new generation
      7, t2, ReplacingMergeTree,           100, made again
      """)
  void readerRestartsWhenWhatItLoadsIsReplaced(
      int generation, String token, String engine, long startedAt, String why) {
    Throwable thrown =
        catchThrowable(
            () ->
                ready(generation, token, engine, startedAt)
                    .requireSameAs(ready(7, "t1", engine, 100)));

    if (why == null) {
      assertThat(thrown).isNull();
    } else {
      assertThat(thrown).isInstanceOf(RestartException.class).hasMessageContaining(why);
    }
  }
}
