package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.model.CreateCollectionOptions;
import com.mongodb.client.model.TimeSeriesOptions;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.PipelineFile;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Table;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.FieldSource;

/** Which collections a file selects, and what their topics and tables are called. */
class SelectionIT {
  private static final String LONG = "long".repeat(50);
  private static final List<String> SELECTED =
      List.of("orders.v2", "orders_v2", "2025 log", "заказы", LONG);

  @AutoClose private final Pipeline pipeline = new Pipeline("selection");
  private final String shop = "shop-eu-" + pipeline.name();
  private Job run;

  @BeforeAll
  void start() {
    SELECTED.forEach(name -> pipeline.source(shop, name).insert("{_id: 1, home: '" + name + "'}"));
    Source lookalike = pipeline.source(shop, "ordersXv2").insert("{_id: 1}");
    pipeline.source(shop, "report-daily").insert("{_id: 1}");
    lookalike.database().createView("report-view", "ordersXv2", List.of());
    lookalike
        .database()
        .createCollection(
            "report-series",
            new CreateCollectionOptions().timeSeriesOptions(new TimeSeriesOptions("at")));
    pipeline.file().source("database", pipeline.name() + "," + shop);
    pipeline.file().source("collection", "pulse,report-.*," + String.join(",", SELECTED));
    run = pipeline.run();
    pipeline.awaitCaptured();
  }

  @ParameterizedTest
  @FieldSource("SELECTED")
  void collectionOfAnyNameGetsItsOwnTable(String name) {
    Source source = pipeline.source(shop, name);
    Table table = name.equals(LONG) ? shortenedTable() : source.table();
    table.awaitRows("_id, home, _source", "1|" + name + "|" + shop + "." + name);

    source.insert("{_id: 2}").delete(1);

    table.awaitIds("2");
  }

  /** ClickHouse names a file after each table, so it cannot take the longest names whole. */
  private Table shortenedTable() {
    String views =
        "SELECT name FROM system.tables WHERE database = '%s' AND engine = 'View' AND name LIKE 'longlong%%'"
            .formatted(shop);
    pipeline.await("the table", () -> assertThat(pipeline.clickHouse().rows(views)).hasSize(1));
    return pipeline.source(shop, pipeline.clickHouse().value(views)).table();
  }

  @Test
  void dotInANameMatchesOnlyADot() {
    pipeline.source(shop, "ordersXv2").insert("{_id: 2}");
    pipeline.awaitCaptured();

    assertThat(pipeline.kafka().topics(pipeline.name() + "." + shop))
        .hasSize(SELECTED.size() + 1)
        .noneMatch(topic -> topic.contains("ordersXv2"));
  }

  @Test
  void viewAndTimeSeriesThatAPatternMatchesAreSkippedWithANotice() {
    pipeline.source(shop, "report-daily").table().awaitIds("1");

    assertThat(run.output()).contains("report-view", "report-series");
    assertThat(pipeline.kafka().topics(pipeline.name() + "." + shop + ".report"))
        .containsExactly(pipeline.source(shop, "report-daily").topic().name());
  }

  @ParameterizedTest
  @CsvSource({"report-view, (?i)is a view", "report-series, (?i)time.series"})
  void viewOrTimeSeriesListedByNameIsRefused(String name, String reason) {
    PipelineFile listing =
        pipeline
            .file()
            .copy()
            .source("collection", name)
            .pipeline("name", pipeline.name() + "-listed")
            .pipeline("state-dir", "listed");

    Job refused = pipeline.start(listing, "capture").awaitExit(1);

    assertThat(refused.output()).contains(shop + "." + name).containsPattern(reason);
  }
}
