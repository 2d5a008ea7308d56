package io.millrace.system.harness;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.CloseableIterator;

/** A running Flink SQL query, on stock connectors, and the rows that its result has now. */
public final class SqlSubscriber implements AutoCloseable {
  private static final List<String> ADDRESSES =
      List.of(
          "rest.address",
          "rest.bind-address",
          "jobmanager.bind-host",
          "jobmanager.rpc.address",
          "taskmanager.bind-host",
          "taskmanager.host");

  private final List<String> rows = new CopyOnWriteArrayList<>();
  private final CloseableIterator<Row> changes;
  private final CompletableFuture<Void> reading;

  public SqlSubscriber(String ddl, String query) {
    Configuration settings = Configuration.fromMap(Map.of("parallelism.default", "1"));
    ADDRESSES.forEach(key -> settings.setString(key, "127.0.0.1"));
    TableEnvironment flink = TableEnvironment.create(settings);
    flink.executeSql(ddl);
    changes = flink.executeSql(query).collect();
    reading =
        CompletableFuture.runAsync(
            () -> changes.forEachRemaining(this::apply), task -> new Thread(task, "sql").start());
  }

  /** Each row as {@code 7|paid|null}. Throws if the query has failed. */
  public List<String> rows() {
    reading.getNow(null);
    return List.copyOf(rows);
  }

  @Override
  public void close() throws Exception {
    changes.close();
  }

  private void apply(Row change) {
    String row =
        IntStream.range(0, change.getArity())
            .mapToObj(field -> String.valueOf(change.getField(field)))
            .collect(joining("|"));
    if (change.getKind() == RowKind.INSERT || change.getKind() == RowKind.UPDATE_AFTER) {
      rows.add(row);
    } else {
      assertThat(rows.remove(row)).as("that the retracted row %s was there", row).isTrue();
    }
  }
}
