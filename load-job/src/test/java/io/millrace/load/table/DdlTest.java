package io.millrace.load.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.load.TestPipelines;
import io.millrace.load.route.Destination;
import io.millrace.load.route.Routing;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.Route;
import io.millrace.runtime.sql.TableName;
import io.millrace.schemas.names.Namespace;
import io.millrace.schemas.types.Kind;
import io.millrace.schemas.types.Shape;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DdlTest {
  private static final Shape.Document SHAPE =
      new Shape.Document(Map.of("it's `a`", new Shape.Scalar(Kind.INT32)));

  private static List<String> definition(String sink, String options) {
    Pipeline pipeline =
        TestPipelines.of(
            sink, "route:\n  - {source-table: app.orders, sink-table: ods.orders" + options + "}");
    Destination table = new Routing(pipeline).of(Namespace.parse("app.orders")).get(0);
    return TableManager.definition(pipeline, table, List.of(SHAPE));
  }

  @Test
  void clusterGetsReplicatedTablesAndEveryStatementOnEveryHost() {
    List<String> statements = definition("cluster: main", "");

    assertThat(statements.get(0))
        .isEqualTo("CREATE DATABASE IF NOT EXISTS `ods` ON CLUSTER `main`");
    assertThat(statements.get(1))
        .startsWith("CREATE TABLE IF NOT EXISTS `ods`.`orders__rows` ON CLUSTER `main` (")
        .endsWith(
            ") ENGINE = ReplicatedReplacingMergeTree(_version, _deleted)\nORDER BY (_millrace_id, _id, _id_type, _source)");
    assertThat(statements.get(2))
        .isEqualTo(
            """
            CREATE OR REPLACE VIEW `ods`.`orders` ON CLUSTER `main` AS
            SELECT `_id`, `_id_type`, `_source`, `it's \\`a\\``, `_changed_at`, `_extra`
            FROM `ods`.`orders__rows` FINAL WHERE _deleted = 0""");
  }

  @Test
  void replaysStatementsReachEveryHost() {
    Ddl ddl = new Ddl("main");
    Stamp stamp = Stamp.fresh(Route.Options.DEFAULT);
    TableName rows = new TableName("ods", "a__rows");
    TableName rebuild = new TableName("ods", "a__rebuild");

    assertThat(
            List.of(
                ddl.exchange(rebuild, rows),
                ddl.rename(rebuild, rows),
                ddl.drop(rebuild),
                ddl.pause(rows, 1),
                ddl.restamp(
                    new Table(
                        new Destination(new TableName("ods", "a"), Route.Options.DEFAULT),
                        rows,
                        "",
                        stamp,
                        List.of(),
                        "",
                        "",
                        "",
                        ""),
                    stamp)))
        .allMatch(statement -> statement.contains("` ON CLUSTER `main`"));
  }

  @Test
  void partitionIsInTheSortingKeyOnce() {
    assertThat(
            definition(
                    "",
                    ", order-by: [\"it's `a`\", day], partition-by: '(day, f(x, 2))', columns: {day: {type: Date}}")
                .get(1))
        .contains(
            "ORDER BY (`it's \\`a\\``, `day`, _millrace_id, _id, _id_type, _source, f(x, 2))\n");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "toYYYYMM(at) | toYYYYMM(at), `at`",
        "toYYYYMM(`at`) | toYYYYMM(`at`), `at`",
        "(toYear(meta.at), _source) | toYear(meta.at), meta.at",
        "toStartOfInterval(at, INTERVAL 1 WEEK) | toStartOfInterval(at, INTERVAL 1 WEEK), `at`"
      })
  void columnsThatThePartitionReadsAreInTheSortingKey(String partition, String key) {
    String options =
        ", partition-by: '%s', columns: {at: {type: Date}, meta: {type: Tuple(at Date)}}";
    assertThat(definition("", options.formatted(partition)).get(1))
        .contains("ORDER BY (_millrace_id, _id, _id_type, _source, " + key + ")\n");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "SELECT _id, _id_type, _source, `a FROM b`, _extra FROM ods.a__rows FINAL WHERE _deleted = 0 | true",
        "SELECT _id, _id_type, _source, _extra FROM ods.a__rows FINAL | true",
        "SELECT _id, _id_type, _source, _extra FROM ods.b__rows FINAL WHERE _deleted = 0 | false",
        "SELECT _id, _id_type, _source, _extra, 1 AS one FROM ods.a__rows FINAL WHERE _deleted = 0 | false",
        "SELECT _id, _id_type, _source, _extra FROM ods.a__rows FINAL WHERE (_deleted = 0) AND paid | false",
        "SELECT _id FROM ods.a__rows FINAL WHERE _deleted = 0 | false",
        "SELECT 1 AS n__rows | false",
        "SELECT * FROM (SELECT 1) | false"
      })
  void onlyTheViewThatLoadWritesIsOurs(String query, boolean ours) {
    assertThat(
            View.isOurs(query, new Destination(new TableName("ods", "a"), Route.Options.DEFAULT)))
        .isEqualTo(ours);
  }

  @Test
  void eachRuleOfATtlKeepsItsAction() {
    assertThat(
            definition("", ", ttl: \"a + 1 TO VOLUME 'cold, old', b delete where c = 1\"").get(1))
        .containsPattern(
            "TTL toDateTime\\(.*\\(a \\+ 1, 0\\).*\\) TO VOLUME 'cold, old', toDateTime\\(.*\\(b, 0\\).*\\) delete where c = 1\n");
  }
}
