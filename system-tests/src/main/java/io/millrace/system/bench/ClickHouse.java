package io.millrace.system.bench;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Arrays;
import java.util.List;

/** ClickHouse over plain HTTP. */
final class ClickHouse {
  private final HttpClient http =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private final URI uri;

  ClickHouse(String url) {
    this.uri =
        URI.create(
            url
                + "/?wait_end_of_query=1&log_queries=0&use_query_condition_cache=0&max_query_size=100000000");
  }

  String execute(String sql) {
    HttpRequest request =
        HttpRequest.newBuilder(uri)
            .timeout(Pause.PATIENCE)
            .POST(HttpRequest.BodyPublishers.ofString(sql))
            .build();
    try {
      HttpResponse<String> response = http.send(request, HttpResponse.BodyHandlers.ofString());
      if (response.statusCode() != 200) {
        throw new BenchException("ClickHouse refused %s\n%s".formatted(sql, response.body()));
      }
      return response.body();
    } catch (IOException e) {
      throw new BenchException("ClickHouse does not answer: " + e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new BenchException("Interrupted while waiting for ClickHouse.");
    }
  }

  List<long[]> numbers(String sql) {
    return execute(sql)
        .lines()
        .map(line -> Arrays.stream(line.split("\t", -1)).mapToLong(Long::parseLong).toArray())
        .toList();
  }

  long number(String sql) {
    return numbers(sql).get(0)[0];
  }

  /**
   * The committed rows under a name, read from metadata alone. For a view they are those of its
   * {@code __rows} table, and none until the view is there.
   */
  long visibleRows(String table) {
    return number(
        """
        SELECT if(countIf(name = '%2$s') = 0, 0, ifNull(max(total_rows), 0)) FROM system.tables
        WHERE database = '%1$s' AND name IN ('%2$s', '%2$s__rows')"""
            .formatted(Rig.DATABASE, table));
  }

  /** By all inserts since the server started. */
  long insertedRows() {
    return number("SELECT sum(value) FROM system.events WHERE event = 'InsertedRows'");
  }

  /** So that one work's merges are not charged to the next. */
  void awaitMerges() {
    Pause.until("merges to end", 250, () -> number("SELECT count() FROM system.merges") == 0);
  }
}
