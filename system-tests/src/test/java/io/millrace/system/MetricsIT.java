package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Proxy;
import io.millrace.system.harness.Source;
import io.millrace.system.servers.Prometheus;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The dashboard and the alerts, against a real Prometheus that scrapes both jobs. */
class MetricsIT {
  private static final Path ALERTS = Project.ROOT.resolve("ops/prometheus/alerts.yaml");
  private static final Path DASHBOARD = Project.ROOT.resolve("ops/grafana/millrace.json");
  private static final String TASK = "flink_taskmanager_job_task_operator_millrace_";
  private static final String ENUMERATOR = "flink_jobmanager_job_operator_coordinator_enumerator_";

  @AutoClose
  private final Prometheus prometheus = Prometheus.start(Project.newFolder("prometheus"), ALERTS);

  @AutoClose private final Pipeline pipeline = new Pipeline("metrics");
  @AutoClose private final Proxy mongo = pipeline.proxyMongo();
  @AutoClose private final Proxy clickHouse = pipeline.proxyClickHouse();
  private final Source orders = pipeline.source("orders");
  private final long beganMillis = System.currentTimeMillis();

  @BeforeAll
  void start() {
    orders.withImages().fill(10, 0);
    pipeline.file().pipeline("metrics.port", prometheus.scrapedPort());
    mongo.cut();
    pipeline.run();
  }

  /** One test, since counters and alerts carry each step over into the next. */
  @Test
  void metricsAndAlertsFollowAPipelineFromAFailedStartToTrouble() throws IOException {
    captureThatCannotStartIsStuck();
    countsAreThoseOfTheWrites();
    connectorShowsAFinishedSnapshotOfBothCollections();
    everyQueryOfTheDashboardFindsSeries();
    everyRuleEvaluatesAndNamesMetricsThatExist();
    realTroubleRaisesItsAlerts();
  }

  private void captureThatCannotStartIsStuck() {
    pipeline.awaitTrue("capture to be turned away", () -> mongo.refusals() > 3);

    awaitSeries("ALERTS{alertname='MillraceStuck', job_name=~'.*capture'}");
  }

  private void write() {
    mongo.heal();
    pipeline.awaitCaptured();
    orders.insert("{_id: 10, n: 1}", "{_id: 11, n: 1}", "{_id: 12, n: 'a misfit'}");
    orders.update("{_id: {$lt: 2}}", "{$inc: {n: 1}}");
    orders.delete(5);
    orders.awaitLoaded();
  }

  private void countsAreThoseOfTheWrites() {
    write();

    awaitSum(ofOrders("numReads"), 10);
    awaitSum(ofOrders("numCreates"), 3);
    awaitSum(ofOrders("numUpdates"), 2);
    awaitSum(ofOrders("numDeletes"), 1);
    awaitSum(ofOrders("numMisfits"), 1);
    awaitSum(ofOrders("numRows"), 16);
    awaitSum(ofOrders("numDeadLetters"), 0);
    awaitSum(ofOrders("captureLagMillis"), 0);
    awaitSum(ENUMERATOR + "millrace_collection_loadLagMillis", 0);
    awaitSeries(ofOrders("insertTimeMillis") + " > 0");
    awaitSeries(TASK + "oplogHeadroomSeconds > 0");
    awaitSum("count(millrace:stuck == 0)", 2);
  }

  private void connectorShowsAFinishedSnapshotOfBothCollections() {
    String table = ENUMERATOR + "namespace_schema_table_%s{table='orders'}";
    awaitSum(ENUMERATOR + "isStreamReading", 1);
    awaitSum(ENUMERATOR + "isSnapshotting", 0);
    awaitSum(ENUMERATOR + "numTablesSnapshotted", 2);
    awaitSum(ENUMERATOR + "numTablesRemaining", 0);
    awaitSum(ENUMERATOR + "numSnapshotSplitsProcessed", 2);
    awaitSum(ENUMERATOR + "numSnapshotSplitsRemaining", 0);
    awaitSum(table.formatted("numSnapshotSplitsFinished"), 1);
    awaitSeries(table.formatted("snapshotStartTime") + " > " + beganMillis);
    awaitSeries(table.formatted("snapshotEndTime") + " >= " + table.formatted("snapshotStartTime"));
  }

  private void everyQueryOfTheDashboardFindsSeries() throws IOException {
    JsonNode dashboard = json(Files.readString(DASHBOARD));

    assertThat(dashboard.findValuesAsText("expr"))
        .isNotEmpty()
        .allSatisfy(
            query ->
                awaitSeries(
                    query
                        .replace("$job", ".*")
                        .replace("$collection", orders.namespace())
                        .replace("$__rate_interval", "1m")));
    assertThat(dashboard.path("templating").findValuesAsText("query"))
        .isNotEmpty()
        .allSatisfy(
            query -> awaitSeries(query.replaceAll("label_values\\((.+), (.+)\\)", "$1{$2!=''}")));
  }

  private void everyRuleEvaluatesAndNamesMetricsThatExist() throws IOException {
    Pattern.compile("flink_[a-z]+manager_\\w+")
        .matcher(Files.readString(ALERTS))
        .results()
        .map(MatchResult::group)
        .forEach(this::awaitSeries);

    assertThat(json(prometheus.rules()).findValuesAsText("health")).containsOnly("ok");
    awaitSeries("absent(ALERTS{severity='critical'})");
  }

  private void realTroubleRaisesItsAlerts() {
    pipeline.kafka().send(orders.topic().name(), "a stranger's", "record");
    awaitSeries("ALERTS{alertname='MillraceDeadLetters', collection='" + orders.namespace() + "'}");
    awaitSeries("ALERTS{alertname='MillraceMisfits'}");

    clickHouse.cut();
    orders.insert("{_id: 13}");
    awaitSeries("ALERTS{alertname='MillraceStuck', job_name=~'.*load'}");
    awaitSeries(ENUMERATOR + "millrace_collection_loadLagMillis > 0");

    clickHouse.heal();
    awaitSum("millrace:stuck", 0);
  }

  private String ofOrders(String metric) {
    return TASK + "collection_" + metric + "{collection='" + orders.namespace() + "'}";
  }

  private void awaitSum(String expression, long expected) {
    pipeline.await(
        expression,
        () ->
            assertThat(query("sum(" + expression + ")")).containsExactly(Long.toString(expected)));
  }

  private void awaitSeries(String expression) {
    pipeline.await(expression, () -> assertThat(query(expression)).isNotEmpty());
  }

  private List<String> query(String expression) {
    return json(prometheus.query(expression)).findValues("value").stream()
        .map(sample -> sample.get(1).asText())
        .toList();
  }

  private static JsonNode json(String text) {
    try {
      return new ObjectMapper().readTree(text);
    } catch (JsonProcessingException e) {
      throw new AssertionError("Not JSON: " + text, e);
    }
  }
}
