package io.millrace.system.rows;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;

/** A table as an analyst queries it, over plain HTTP. {@code clause} follows it in each query. */
record Table(String url, String name, String clause) {
  private static final HttpClient HTTP =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  String routedName() {
    return "default." + name;
  }

  Table storage() {
    return new Table(url, name + "__rows", "");
  }

  Table with(String more) {
    return new Table(url, name, more);
  }

  Table create(String definition) {
    run("CREATE TABLE %s " + definition);
    return this;
  }

  /** Each row of the columns, as {@code 7|paid|NULL}. */
  List<String> rows(String columns) {
    return new String(
            run("SELECT " + columns + " FROM %s " + clause + " FORMAT TabSeparatedRaw"), UTF_8)
        .replace('\t', '|')
        .lines()
        .toList();
  }

  /** Runs a statement that has {@code %s} for the table's name. */
  byte[] run(String sql) {
    HttpResponse<byte[]> response =
        HTTP.sendAsync(
                HttpRequest.newBuilder(
                        URI.create(
                            url + "/?wait_end_of_query=1&format_tsv_null_representation=NULL"))
                    .POST(HttpRequest.BodyPublishers.ofString(sql.replace("%s", name)))
                    .build(),
                HttpResponse.BodyHandlers.ofByteArray())
            .join();
    assertThat(response.statusCode()).as(() -> new String(response.body(), UTF_8)).isEqualTo(200);
    return response.body();
  }
}
