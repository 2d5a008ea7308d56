package io.millrace.load.source;

import static java.util.stream.Collectors.toSet;

import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.clickhouse.ClickHouseProcess;
import io.millrace.load.table.Table;
import io.millrace.load.table.TableCatalog;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.runtime.sql.TableName;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Notices a restart of ClickHouse, and any change to a table or its view, whoever made it. Not
 * thread-safe.
 */
final class CatalogMonitor {
  private static final Logger LOG = LoggerFactory.getLogger(CatalogMonitor.class);

  private final ClickHouse clickHouse;
  private final StatusReporter reporter;
  private final String endpoint;
  private Map<TableName, String> revisions = Map.of();
  private @Nullable ClickHouseProcess server;

  CatalogMonitor(ClickHouse clickHouse, StatusReporter reporter, String endpoint) {
    this.clickHouse = clickHouse;
    this.reporter = reporter;
    this.endpoint = endpoint;
  }

  /** The process that answered at the last look. */
  @Nullable ClickHouseProcess server() {
    return server;
  }

  /** Those of the tables that may no longer be as they were described. */
  List<Table> changedAmong(List<Table> tables) {
    boolean otherProcess = followServer(tables);
    if (tables.isEmpty()) {
      return List.of();
    }
    Set<String> databases = tables.stream().map(it -> it.storage().database()).collect(toSet());
    Map<TableName, String> before = revisions;
    revisions = clickHouse.await(() -> new TableCatalog(clickHouse).revisions(databases));
    Predicate<TableName> same =
        name -> before.containsKey(name) && before.get(name).equals(revisions.get(name));
    return tables.stream()
        .filter(
            it ->
                (otherProcess && !it.hasReplicas())
                    || !same.test(it.destination().name())
                    || !same.test(it.storage()))
        .toList();
  }

  /** Whether the last look found a table of this name. */
  boolean has(TableName name) {
    return revisions.containsKey(name);
  }

  /** Readers check their tables against their receipts whenever another process answers. */
  private boolean followServer(List<Table> tables) {
    ClickHouseProcess known = server;
    boolean anyUnreplicated = tables.stream().anyMatch(it -> !it.hasReplicas());
    if (known != null && !anyUnreplicated && !tables.isEmpty()) {
      return false;
    }
    ClickHouseProcess now = clickHouse.process();
    if (known != null && known.isSameAs(now)) {
      return false;
    }
    if (known != null && !now.isRestartOf(known) && anyUnreplicated) {
      String news =
          "Another ClickHouse server answers at %s. Load fills the tables there, and leaves those of the earlier one behind."
              .formatted(endpoint);
      LOG.warn("{}", news);
      reporter.failed(news);
    }
    server = now;
    return true;
  }
}
