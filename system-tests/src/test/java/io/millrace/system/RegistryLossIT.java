package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Registry;
import io.millrace.system.harness.Source;
import io.millrace.system.harness.Topic;
import io.millrace.system.servers.StandaloneRegistry;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The registry comes back empty. */
@Tag("soak")
class RegistryLossIT {
  @AutoClose
  private final StandaloneRegistry server = StandaloneRegistry.open(Project.newFolder("registry"));

  private final Registry registry = new Registry(server.url());

  private final Map<Integer, String> schemas = new HashMap<>();
  private Pipeline pipeline;
  private Source orders;
  private Job capture;

  @BeforeEach
  void start() {
    pipeline = new Pipeline("registryloss", registry);
    orders = pipeline.source("orders");
    schemas.clear();
    orders.insert("{_id: 1, total: 10}");
    capture = pipeline.capture();
    pipeline.awaitCaptured();
    orders.insert("{_id: 2, total: 10.5, note: 'gift'}");
    pipeline.awaitCaptured();
    orders.topic().schemaIds().forEach(id -> schemas.put(id, registry.schema(id).toString()));
    assertThat(schemas).hasSize(3);
  }

  @AfterEach
  void close() {
    pipeline.close();
  }

  /** Capture is paused meanwhile, so that the registry is seen to be empty. */
  private void wipe(Runnable whileEmpty) {
    capture.pause();
    server.node().wipe();
    assertThat(registry.subjects()).isEmpty();
    whileEmpty.run();
    capture.resume();
  }

  @Test
  void emptyRegistryIsRefilledUnderTheSameIds() {
    wipe(() -> orders.insert("{_id: 3, total: 3, express: true}"));

    pipeline.await(
        "the old schemas",
        () ->
            schemas.forEach(
                (id, schema) -> assertThat(registry.schema(id).toString()).isEqualTo(schema)));
    Topic newSubscriber = pipeline.source("orders").topic();
    newSubscriber.awaitHistory("3", event -> event.text("after.express"), "true");
    newSubscriber.awaitHistory("2", event -> event.text("after.note"), "gift");
    assertThat(registry.compatibility(orders.topic().name() + "-value"))
        .isEqualTo("BACKWARD_TRANSITIVE");
  }

  @Test
  void reissuedIdStopsCaptureAndMisleadsNoLoad() {
    int highest = Collections.max(orders.topic().schemaIds());
    capture.expectEnd();

    wipe(
        () -> {
          for (int n = 1; n <= highest; n++) {
            registry.register(
                "stranger-" + n,
                "{\"type\": \"record\", \"name\": \"Stranger" + n + "\", \"fields\": []}");
          }
          assertThat(registry.schema(highest).getName()).startsWith("Stranger");
        });

    assertThat(capture.awaitExit(1).output()).containsIgnoringCase("registry");
    pipeline.load();
    orders.awaitLoaded();
    assertThat(pipeline.deadLetters()).isZero();
  }
}
