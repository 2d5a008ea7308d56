package io.millrace.compose;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StackTest {
  private static final String SCHEMA = "{\"schema\": \"\\\"string\\\"\"}";

  private final HttpClient http =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  @TempDir Path dir;

  @AfterEach
  void down() {
    Stack.down(dir);
  }

  @Test
  void secondUpRestartsWhatDiedOnTheSamePortsAndData() throws Exception {
    Stack first = Stack.up(dir, line -> {});
    Map<Server, Long> before = first.pids();
    post(first.clickhouse(), "CREATE TABLE kept ORDER BY n AS SELECT 7 AS n");
    post(first.clickhouse(), "SYSTEM FLUSH LOGS");
    post(first.registry() + "/apis/ccompat/v7/subjects/kept/versions", SCHEMA);

    first.process(Server.CLICKHOUSE).kill();
    first.process(Server.REGISTRY).kill();
    assertThat(first.pids()).containsOnlyKeys(Server.MONGODB, Server.KAFKA);

    Stack second = Stack.up(dir, line -> {});
    assertThat(second.pids())
        .containsOnlyKeys(Server.values())
        .containsEntry(Server.MONGODB, before.get(Server.MONGODB))
        .containsEntry(Server.KAFKA, before.get(Server.KAFKA));
    assertThat(post(first.clickhouse(), "SELECT n FROM kept")).isEqualTo("7\n");
    assertThat(post(first.registry() + "/apis/ccompat/v7/subjects/kept", SCHEMA))
        .contains("\"version\":1");
    post(first.clickhouse(), "SYSTEM FLUSH LOGS");
    assertThat(post(first.clickhouse(), "SELECT count() > 0 FROM system.query_log"))
        .isEqualTo("1\n");

    second.process(Server.MONGODB).signal("STOP");
    Stack.down(dir);
    assertThat(second.pids()).isEmpty();
  }

  @Test
  void downSparesAnotherProcessThatHasAServersOldId() throws Exception {
    Process bystander = new ProcessBuilder("sleep", "60").start();
    try {
      Path home = Files.createDirectory(dir.resolve("kafka"));
      Files.writeString(home.resolve("pid"), bystander.pid() + "\n");

      Stack.down(dir);

      assertThat(bystander.isAlive()).isTrue();
    } finally {
      bystander.destroy();
    }
  }

  private String post(String url, String body) throws IOException, InterruptedException {
    HttpRequest request =
        HttpRequest.newBuilder(URI.create(url))
            .header("Content-Type", "application/json")
            .POST(BodyPublishers.ofString(body))
            .build();
    HttpResponse<String> response = http.send(request, BodyHandlers.ofString());
    assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
    return response.body();
  }
}
