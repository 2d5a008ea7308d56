package io.millrace.system;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.retry.Retrier;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Proxy;
import io.millrace.system.harness.Source;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.kafka.common.IsolationLevel;
import org.junit.jupiter.api.Test;

/** The control topic costs little while nothing happens, and can always be read. */
class ControlTopicIT {
  @Test
  void idleCollectionsAreNotReportedAgain() {
    try (Pipeline pipeline = new Pipeline("idle")) {
      Source idle = pipeline.source("idle").insert("{_id: 1}");
      pipeline.run();
      pipeline.awaitCaptured();
      idle.awaitLoaded();
      String control = pipeline.name() + ".control";

      pipeline.await(
          "five quiet seconds",
          () -> {
            long since = System.currentTimeMillis() - 5000;
            assertThat(pipeline.kafka().read(control, IsolationLevel.READ_UNCOMMITTED))
                .filteredOn(it -> it.timestamp() > since)
                .isNotEmpty()
                .noneMatch(
                    it ->
                        (new String(it.key(), UTF_8) + new String(it.value(), UTF_8))
                            .contains(idle.namespace()));
          });
      assertThat(
              pipeline
                  .awaitStatus("health", status -> assertThat(status.healthy()).isTrue())
                  .of(idle)
                  .path("documents_read")
                  .asInt())
          .isEqualTo(1);
      assertThat(pipeline.kafka().setting(control, "delete.retention.ms")).isEqualTo("600000");
      assertThat(pipeline.kafka().setting(idle.topic().name(), "max.compaction.lag.ms"))
          .isEqualTo("1209600000");
    }
  }

  @Test
  void longStretchWithNoRecordIsReadHoweverSlowly() {
    try (Pipeline pipeline = new Pipeline("markers");
        Proxy slow = pipeline.proxyKafka()) {
      String control = pipeline.name() + ".control";
      pipeline.kafka().createCompacted(control, 1);
      IntStream.range(0, 12).forEach(unused -> pipeline.kafka().appendAborted(control));
      pipeline.kafka().send(control, "gap/a.b", "\"last\"");
      String file =
          """
          kafka: {bootstrap.servers: "%s", registry.url: "http://127.0.0.1:1", properties: {max.partition.fetch.bytes: 1}}
          pipeline: {name: %s}
          """
              .formatted(slow.address(), pipeline.name());
      slow.slowDown("consumer", Duration.ofMillis(450));
      long began = System.nanoTime();

      try (var view =
          ControlTopic.committed(
              io.millrace.runtime.config.PipelineFile.read(file, Set.of(), Map.of()),
              Retrier.upTo(Duration.ZERO))) {
        assertThat(view.refresh().get(Entries.GAPS, "a.b")).contains("last");
      }
      assertThat(Duration.ofNanos(System.nanoTime() - began))
          .as("longer than a silence may last")
          .isGreaterThan(Duration.ofSeconds(9));
    }
  }
}
