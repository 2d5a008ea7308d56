package io.millrace.system.servers;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.compose.Downloads;
import io.millrace.compose.FileUtils;
import io.millrace.compose.Loopback;
import io.millrace.compose.ServerDirectory;
import io.millrace.compose.ServerSpec;
import io.millrace.compose.StackException;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.util.List;

/** A Prometheus that scrapes one loopback port every second, as the job {@code flink}. */
public final class Prometheus implements AutoCloseable {
  private static final String CONFIG =
      """
      global: {scrape_interval: 1s, evaluation_interval: 1s}
      rule_files: ['%s']
      scrape_configs:
        - job_name: flink
          static_configs: [{targets: ['%s']}]
      """;

  private final ProcessGroup group;
  private final Setup setup;

  private Prometheus(ProcessGroup group, Setup setup) {
    this.group = group;
    this.setup = setup;
  }

  public static Prometheus start(Path dir, Path rules) {
    return ProcessGroup.start(
        dir,
        group -> {
          Setup setup = new Setup(Loopback.freePort(), Loopback.freePort(), rules.toAbsolutePath());
          group.add("prometheus", setup).start();
          return new Prometheus(group, setup);
        });
  }

  /** Runs {@code promtool test rules}, and throws its output if a test fails. */
  public static void testRules(Path dir, Path tests) {
    TestDownloads.prometheus("promtool").run(dir, "test", "rules", tests.toAbsolutePath());
  }

  /** Where it expects the metrics. */
  public int scrapedPort() {
    return setup.scrapedPort();
  }

  /** The JSON answer to an instant query. */
  public String query(String expression) {
    return get("/api/v1/query?query=" + URLEncoder.encode(expression, UTF_8));
  }

  /** The rules and their health, as JSON. */
  public String rules() {
    return get("/api/v1/rules");
  }

  @Override
  public void close() {
    group.close();
  }

  private String get(String path) {
    return Loopback.get(setup.port(), path)
        .orElseThrow(() -> new StackException("Prometheus refused or did not answer " + path));
  }

  private record Setup(int port, int scrapedPort, Path rules) implements ServerSpec {
    @Override
    public List<Integer> ports() {
      return List.of(port);
    }

    @Override
    public List<String> prepare(ServerDirectory home, Downloads downloads) {
      Path config =
          FileUtils.write(
              home.file("prometheus.yaml"), CONFIG.formatted(rules, Loopback.address(scrapedPort)));
      return List.of(
          TestDownloads.prometheus("prometheus").program().toString(),
          "--config.file=" + config,
          "--storage.tsdb.path=" + home.data(),
          "--web.listen-address=" + Loopback.address(port));
    }

    @Override
    public boolean answers() {
      return Loopback.get(port, "/-/ready").isPresent();
    }
  }
}
