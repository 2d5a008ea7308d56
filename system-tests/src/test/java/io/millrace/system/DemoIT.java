package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Job;
import io.millrace.system.harness.Project;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;

/** The first command of the README. It starts servers of its own. */
@Isolated
class DemoIT {
  @Test
  void demoSyncsAShopVerifiesItAndStops() {
    try (Job demo =
        Job.launch(Project.newFolder("demo").resolve("demo"), Map.of(), List.of("demo"))) {
      assertThat(demo.awaitExit(Duration.ofMinutes(5))).as(demo::report).isZero();

      assertThat(demo.output())
          .contains("SELECT", "ClickHouse equals MongoDB")
          .doesNotContain("\tat ", "org.apache.flink");
    }
  }
}
