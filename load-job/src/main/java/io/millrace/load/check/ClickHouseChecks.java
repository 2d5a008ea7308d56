package io.millrace.load.check;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.clickhouse.ServerError;
import io.millrace.load.route.Destination;
import io.millrace.load.table.Table;
import io.millrace.load.table.TableCatalog;
import io.millrace.load.table.TableChecks;
import io.millrace.load.table.TableManager;
import io.millrace.runtime.check.Finding;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.Route;
import io.millrace.runtime.config.SinkSettings;
import io.millrace.runtime.retry.Failures;
import io.millrace.runtime.retry.Retrier;
import io.millrace.runtime.sql.Sql;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.names.Namespace;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The checks of ClickHouse: the server, the user's privileges and each table. */
final class ClickHouseChecks {
  private static final String SERVER = ClickHouse.SERVER;

  /** Versions as year * 100 + month. */
  private static final int OLDEST = 2408;

  private static final int FIRST_WITH_CHECK_GRANT = 2412;
  private static final String FOR_OUR_TABLES =
      "SELECT, INSERT, CREATE TABLE, CREATE VIEW, ALTER TABLE, DROP TABLE, DROP VIEW";

  private final Pipeline pipeline;
  private final ClickHouse clickHouse;

  private final List<Finding> findings = new ArrayList<>();

  /** Each as it would follow GRANT. */
  private final Set<String> privileges = new LinkedHashSet<>();

  private final Set<String> purged = new LinkedHashSet<>();

  private ClickHouseChecks(Pipeline pipeline, ClickHouse clickHouse) {
    this.pipeline = pipeline;
    this.clickHouse = clickHouse;
  }

  static List<Finding> run(
      Pipeline pipeline, Map<Destination, List<Namespace>> tables, Duration timeout) {
    List<String> endpoints = pipeline.sink().endpoints();
    Finding failure = null;
    try (ClickHouse clickHouse =
        new ClickHouse(pipeline.sink(), Retrier.upTo(Duration.ZERO), timeout)) {
      // Each failure moves the connection on to the next host.
      for (int tried = 0; failure == null || tried < endpoints.size(); tried++) {
        try {
          return new ClickHouseChecks(pipeline, clickHouse).check(tables);
        } catch (ServerError error) {
          failure =
              error.isWrongStatement()
                  ? Finding.failed(
                      SERVER, error.detail() + ".", "Correct the parameters of sink.jdbc-url.")
                  : unreachable(
                      String.join(", ", endpoints) + " answers with " + error.getMessage());
        } catch (UncheckedIOException e) {
          failure = unreachable("No answer from " + Failures.describe(e));
        }
      }
      return List.of(failure);
    } catch (MillraceException e) {
      return List.of(Finding.failed(SERVER, String.valueOf(e.getMessage()), ""));
    }
  }

  private static Finding unreachable(String message) {
    return Finding.unreachable(
        SERVER,
        message + ".",
        "Start ClickHouse, or correct sink.jdbc-url. It takes the HTTP port (8123, or 8443 with ssl=true), not the native one (9000).");
  }

  private List<Finding> check(Map<Destination, List<Namespace>> tables) {
    String version = clickHouse.rows("SELECT version() AS v").get(0).path("v").asText();
    String[] parts = version.split("\\.", -1);
    int release = Integer.parseInt(parts[0]) * 100 + Integer.parseInt(parts[1]);
    if (release < OLDEST) {
      return List.of(
          Finding.failed(
              SERVER, "Version %s is too old.".formatted(version), "Upgrade to 24.8 or later."));
    }
    findings.add(
        Finding.ok(
            SERVER, "%s at %s".formatted(version, String.join(", ", pipeline.sink().endpoints()))));
    if (pipeline.sink().deletionVectors() != SinkSettings.DeletionVectors.NEVER) {
      findings.add(
          Finding.warning(
              SERVER,
              "With sink.deletion-vectors, a view is only for the queries that clients send. A refreshable materialized view on it fails, and another materialized view that joins it can miss a document that is changing.",
              "Have those read the __rows table with FINAL, or remove the key."));
    }
    String cluster = pipeline.sink().cluster();
    if (cluster != null) {
      checkCluster(cluster);
    }
    Set<String> databases = new HashSet<>();
    clickHouse
        .rows("SELECT name FROM system.databases")
        .forEach(row -> databases.add(row.path("name").asText()));
    tables.forEach((table, collections) -> checkTable(table, collections.size(), databases));
    if (release >= FIRST_WITH_CHECK_GRANT) {
      checkPrivileges();
    }
    return findings;
  }

  private void checkCluster(String cluster) {
    privileges.add("CLUSTER ON *.*");
    String sql =
        "SELECT uniqExact(shard_num) AS shards FROM system.clusters WHERE cluster = "
            + Sql.text(cluster);
    int shards;
    try {
      shards = clickHouse.rows(sql).get(0).path("shards").asInt();
    } catch (MillraceException notAllowed) {
      privileges.add("SELECT ON system.clusters");
      return;
    }
    if (shards != 1) {
      findings.add(
          Finding.failed(
              SERVER,
              shards == 0
                  ? "It has no cluster named %s.".formatted(cluster)
                  : "The cluster %s has %d shards, and load keeps each table whole on every host."
                      .formatted(cluster, shards),
              "Set sink.cluster to a cluster of one shard; SHOW CLUSTERS lists them."));
    }
  }

  private void checkTable(Destination destination, int collections, Set<String> databases) {
    String name = destination.name().toString();
    String database = Sql.name(destination.name().database());
    boolean hasDatabase = databases.contains(destination.name().database());
    Optional<Table> table;
    try {
      table =
          hasDatabase
              ? new TableCatalog(clickHouse).describe(destination).table()
              : Optional.empty();
    } catch (MillraceException e) {
      findings.add(Finding.failed(name, String.valueOf(e.getMessage()), ""));
      return;
    }
    findings.addAll(TableChecks.of(destination, table, collections));
    table.flatMap(it -> TableChecks.prunedBeforeFinal(it, clickHouse)).ifPresent(findings::add);

    if (table.filter(Table::isUsersOwn).isPresent()) {
      privileges.add(
          (table.get().hasMovingRows() ? "SELECT, " : "")
              + "INSERT ON "
              + Sql.name(destination.name()));
    } else {
      purged.add("OPTIMIZE ON " + database + ".*");
      privileges.add(FOR_OUR_TABLES + " ON " + database + ".*");
      privileges.add(
          "TABLE ENGINE ON "
              + (pipeline.sink().cluster() == null ? "" : "Replicated")
              + "ReplacingMergeTree");
      // A sweep keeps a topic's keys in a table of its own.
      privileges.add("TABLE ENGINE ON MergeTree");
      if (!hasDatabase || pipeline.sink().cluster() != null) {
        privileges.add("CREATE DATABASE ON " + database + ".*");
      }
    }
    if (pipeline.sink().cluster() != null) {
      privileges.add("SYSTEM SYNC REPLICA ON " + database + ".*");
    }
    if (table.isEmpty() && !destination.options().equals(Route.Options.DEFAULT)) {
      checkSyntax(destination);
    }
  }

  private void checkSyntax(Destination destination) {
    try {
      clickHouse.execute(
          "EXPLAIN AST " + TableManager.definition(pipeline, destination, List.of()).get(1));
    } catch (ServerError error) {
      if (!error.isWrongStatement()) {
        throw error;
      }
      findings.add(
          Finding.failed(
              destination.name().toString(),
              "Its route does not give valid SQL: " + error.detail(),
              "Correct the route's order-by, partition-by, ttl or columns."));
    }
  }

  private void checkPrivileges() {
    String user = pipeline.sink().username();
    grantsFor(privileges)
        .ifPresent(
            grants ->
                findings.add(
                    Finding.failed(
                        SERVER, "The user '%s' lacks privileges.".formatted(user), grants)));
    grantsFor(purged)
        .ifPresent(
            grants ->
                findings.add(
                    Finding.warning(
                        SERVER,
                        "The user '%s' may not merge tables, so deleted documents can stay in their storage."
                            .formatted(user),
                        grants)));
  }

  /** The statements that grant those that the user lacks. */
  private Optional<String> grantsFor(Set<String> wanted) {
    return wanted.stream()
        .filter(
            privilege ->
                clickHouse.rows("CHECK GRANT " + privilege).get(0).path("result").asInt() == 0)
        .map(
            privilege ->
                "GRANT %s TO %s;".formatted(privilege, Sql.name(pipeline.sink().username())))
        .reduce((all, next) -> all + "\n" + next);
  }
}
