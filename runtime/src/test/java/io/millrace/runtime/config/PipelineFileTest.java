package io.millrace.runtime.config;

import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import io.millrace.runtime.config.Pipeline.Side;
import io.millrace.runtime.sql.TableName;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PipelineFileTest {
  private static final Set<Side> BOTH = Set.of(Side.CAPTURE, Side.LOAD);
  private static final String KAFKA =
      "kafka: {bootstrap.servers: 'k:9092', registry.url: 'http://r:8080'}\n";
  private static final String SINK = "sink:\n  jdbc-url: jdbc:clickhouse://c\n";
  private static final String SOURCE = "source:\n  hosts: m:27017\n  database: app\n";
  private static final String MINIMAL = KAFKA + SINK + SOURCE;

  @TempDir Path dir;

  private Pipeline read(String text) throws IOException {
    return read(text, BOTH, Map.of());
  }

  private Pipeline read(String text, Set<Side> sides, Map<String, String> env) throws IOException {
    return PipelineFile.read(
        Files.writeString(dir.resolve("my shop.v2.yaml"), text).toString(), sides, env);
  }

  @Test
  void minimalFileGetsTheDefaults() throws IOException {
    Pipeline pipeline = read(MINIMAL);
    assertThat(pipeline.name()).isEqualTo("my-shop-v2");
    assertThat(pipeline.job().stateDir()).isEqualTo(dir + "/.millrace/my-shop-v2");
    assertThat(pipeline.job().checkpointInterval()).hasSeconds(1);
    assertThat(pipeline.job().zone().getId()).isEqualTo("UTC");
    assertThat(pipeline.kafka().partitions()).isEqualTo(2);
    assertThat(pipeline.kafka().delivery()).isEqualTo(KafkaSettings.Delivery.EXACTLY_ONCE);
    assertThat(pipeline.source().uri().reveal()).isEqualTo("mongodb://m:27017/");
    assertThat(pipeline.source().pollAwait()).hasMillis(250);
    assertThat(pipeline.sink().username()).isEqualTo("default");
    assertThat(pipeline.sink().batch())
        .isEqualTo(new SinkSettings.BatchLimits(100_000, 33_554_432, Duration.ofSeconds(1), true));
    assertThat(pipeline.notices()).isEmpty();
  }

  @Test
  void fullFileIsReadAndCanBeShippedToACluster() throws IOException {
    Pipeline pipeline =
        read(
            """
            source:
              uri: mongodb://reader@m1:27017,m2/admin?replicaSet=rs0
              password: "p w+@/é"
              connection.options: tls=true
              collection: users, log_\\d{1,3}, t[a,b],
              Scan.Full-Changelog: True
              scan.startup.mode: LATEST_OFFSET
              initial.snapshotting.pipeline: '[{"$match": {"n": 1}}]'
              heartbeat.interval.ms: 1000
              scan.cursor.no-timeout: true
            kafka:
              bootstrap.servers: [k1:9092, k2:9092]
              registry.url: https://r/base/apis/registry/v3/
              properties: {security.protocol: SSL}
            sink:
              jdbc-url: jdbc:ch://c/dw?user=loader&password=a%26b&socket_timeout=5
              batch.bytes: 1.5 MB
            pipeline: {parallelism: 4, checkpoint.interval: 3s, local-time-zone: asia/shanghai}
            transform:
              - {source-table: app.users, hash: "email, cards.number", hash.key: k}
            route:
              - &orders
                source-table: app.orders
                sink-table: orders
                order-by: (status, cityHash64(a, b))
                columns:
                  Total: {type: "Decimal(18, 2)"}
              - <<: *orders
                source-table: eu.orders
            """);
    assertThat(pipeline.source().uri().reveal())
        .isEqualTo(
            "mongodb://reader:p%20w%2B%40%2F%C3%A9@m1:27017,m2/admin?replicaSet=rs0&tls=true");
    assertThat(pipeline.source().selection().collections())
        .map(Object::toString)
        .containsExactly("users", "log_\\d{1,3}", "t[a,b]");
    assertThat(pipeline.source().fullChangelog()).isTrue();
    assertThat(pipeline.source().startup()).isEqualTo(SourceSettings.Startup.LATEST_OFFSET);
    assertThat(pipeline.source().snapshotFilters())
        .containsExactly("{\"n\": {\"$numberInt\": \"1\"}}");
    assertThat(pipeline.notices())
        .singleElement()
        .asString()
        .startsWith("source.scan.cursor.no-timeout");
    assertThat(pipeline.kafka().bootstrapServers()).isEqualTo("k1:9092,k2:9092");
    assertThat(pipeline.kafka().registryUrl()).isEqualTo("https://r/base");
    assertThat(pipeline.kafka().partitions()).isEqualTo(4);
    assertThat(pipeline.sink().username()).isEqualTo("loader");
    assertThat(pipeline.sink().password().reveal()).isEqualTo("a&b");
    assertThat(pipeline.sink().options()).containsOnlyKeys("socket_timeout");
    assertThat(pipeline.sink().batch().maxBytes()).isEqualTo(1_572_864);
    assertThat(pipeline.job().zone().getId()).isEqualTo("Asia/Shanghai");
    assertThat(pipeline.transforms().get(0).hash()).containsExactly("email", "cards.number");
    Route merged = pipeline.routes().get(1);
    assertThat(merged.source()).hasToString("eu.orders");
    assertThat(merged.table()).isEqualTo(new TableName("dw", "orders"));
    assertThat(merged.options().orderBy()).containsExactly("status", "cityHash64(a, b)");
    assertThat(merged.options().columns())
        .isEqualTo(Map.of("Total", new Route.Column(null, "Decimal(18, 2)")));
    assertThat(pipeline.toString()).doesNotContain("p%20w", "a&b");
    try (ObjectOutputStream out = new ObjectOutputStream(new ByteArrayOutputStream())) {
      out.writeObject(pipeline);
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          jdbc:clickhouse://a:1,b/db      | http://a:1 http://b:8123
          jdbc:ch:https://a               | https://a:8443
          jdbc:clickhouse://a:9?SSL=True  | https://a:9
          http://[::1]:8124/              | http://[::1]:8124
          """)
  void jdbcUrlGivesEndpoints(String url, String endpoints) throws IOException {
    assertThat(
            read(KAFKA + SOURCE + "sink:\n  cluster: main\n  jdbc-url: " + url).sink().endpoints())
        .isEqualTo(List.of(endpoints.split(" ", -1)));
  }

  @ParameterizedTest
  @ValueSource(strings = {"007", "no", "null", "1e3", "0x1F", "a$b", "2024-01-02"})
  void passwordStaysAsTyped(String password) throws IOException {
    assertThat(read(KAFKA + SOURCE + SINK + "  password: " + password).sink().password().reveal())
        .isEqualTo(password);
  }

  @Test
  void referencesAreResolvedOnceAndAfterParsing() throws IOException {
    Files.writeString(dir.resolve("key"), "from file\r\n");
    String text = KAFKA + SOURCE + SINK + "  password: ${A}|${file:key}|$${A}";
    assertThat(read(text, BOTH, Map.of("A", "x: #${B}\\$1")).sink().password().reveal())
        .isEqualTo("x: #${B}\\$1|from file|${A}");
  }

  @Test
  void sideNeedsNeitherTheOtherSidesSectionsNorItsSecrets() throws IOException {
    assertThat(read(KAFKA + SOURCE, Set.of(Side.CAPTURE), Map.of()).sinkSection()).isNull();
    assertThat(read(MINIMAL + "  password: ${UNSET}", Set.of(Side.LOAD), Map.of()).sourceSection())
        .isNull();
  }

  @Test
  void fileSavedOnWindowsReadsTheSame() throws IOException {
    Pipeline plain = read(MINIMAL);
    String windows = "\uFEFF" + MINIMAL.replace("\n", "\r\n\r\n");
    assertThat(read(windows)).isEqualTo(plain);
    Path file = Files.write(dir.resolve("my shop.v2.yaml"), windows.getBytes(UTF_16LE));
    assertThat(PipelineFile.read(file.toUri().toString(), BOTH, Map.of())).isEqualTo(plain);
  }

  @Test
  void fileMayBeGivenInline() {
    String text = MINIMAL + "pipeline: {name: inline}";
    String encoded = "base64:" + Base64.getEncoder().encodeToString(text.getBytes(UTF_8));
    assertThat(PipelineFile.read(text, BOTH, Map.of()).name()).isEqualTo("inline");
    assertThat(PipelineFile.read(encoded, BOTH, Map.of()).name()).isEqualTo("inline");
  }

  @Test
  void fileMayBeFetched() throws IOException {
    HttpServer server =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/",
        exchange -> {
          exchange.sendResponseHeaders(200, 0);
          exchange.getResponseBody().write(MINIMAL.getBytes(UTF_8));
          exchange.close();
        });
    server.start();
    try {
      String url = "http://127.0.0.1:" + server.getAddress().getPort() + "/shop.yaml?token=t";
      assertThat(PipelineFile.read(url, BOTH, Map.of()).name()).isEqualTo("shop");
    } finally {
      server.stop(0);
    }
  }
}
