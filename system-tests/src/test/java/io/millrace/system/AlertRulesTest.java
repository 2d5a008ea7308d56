package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;

import io.millrace.system.harness.Project;
import io.millrace.system.servers.Prometheus;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AlertRulesTest {
  private static final Path TESTS =
      Project.ROOT.resolve("ops/src/test/prometheus/alerts-test.yaml");

  @Test
  void promtoolPassesTheRuleTests(@TempDir Path dir) {
    assertThatNoException().isThrownBy(() -> Prometheus.testRules(dir, TESTS));
  }

  @Test
  void everyAlertHasARuleTest() throws IOException {
    assertThat(Files.readString(TESTS))
        .contains(alerts().stream().map(alert -> "alertname: " + alert + "\n").toList());
  }

  private static List<String> alerts() throws IOException {
    return Pattern.compile("- alert: (\\w+)")
        .matcher(Files.readString(Project.ROOT.resolve("ops/prometheus/alerts.yaml")))
        .results()
        .map(match -> match.group(1))
        .toList();
  }
}
