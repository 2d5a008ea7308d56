package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.ClassArchive;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/** The plainest run. It comes first, because it leaves the {@link ClassArchive} for the rest. */
@Order(0)
class FirstRunIT {

  @Test
  void runLoadsACollectionSaysLittleAndStopsCleanly() {
    try (Pipeline pipeline = new Pipeline("first")) {
      Source orders = pipeline.source("orders").insert("{_id: 1, total: 10}");
      pipeline.setEnvironment("MILLRACE_JAVA_OPTS", ClassArchive.optionsToWrite());
      Job run = pipeline.run();
      pipeline.awaitCaptured();
      orders.insert("{_id: 2, total: 2.5, items: [{sku: 'a'}]}");
      orders.table().awaitRows("_id, total, items.sku", "1|10|[]", "2|2.5|['a']");

      run.stop();
      ClassArchive.publish();

      assertThat(run.output().lines())
          .hasSizeLessThan(25)
          .allMatch(line -> line.matches("\\d\\d:\\d\\d:\\d\\d \\S.*"))
          .anyMatch(line -> line.endsWith("Stopped capture at a last checkpoint"))
          .anyMatch(line -> line.endsWith("Stopped load at a last checkpoint"));
    }
  }
}
