package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Source;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.kafka.common.IsolationLevel;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A table whose records cannot be read, or whose inserts hang, keeps no other waiting. */
@Tag("soak")
class StuckTableIT {
  @Test
  void tableThatDoesNotAnswerIsHeldAlone() {
    try (Pipeline pipeline = new Pipeline("unanswered")) {
      Source slow = pipeline.source("slow").insert("{_id: 0}");
      Source orders = pipeline.source("orders").insert("{_id: 0}");
      pipeline
          .file()
          .sink("jdbc-url", pipeline.file().value("sink", "jdbc-url") + "?socket_timeout=4000");
      Job job = pipeline.run();
      pipeline.awaitCaptured();
      slow.awaitLoaded();
      String view = pipeline.table("sleeper").sql();
      pipeline
          .clickHouse()
          .execute(
              "CREATE MATERIALIZED VIEW %s ENGINE = Null AS SELECT sleep(3) + sleep(2.9) + sleep(2.8) AS x FROM %s"
                  .formatted(view, slow.table().storage().sql()));

      slow.insert("{_id: 1}");
      pipeline.awaitOutput(job, slow.table().storage().routedName() + " does not answer an insert");
      slow.insert("{_id: 2}");
      orders.insert("{_id: 1}").awaitLoaded();

      pipeline.clickHouse().execute("DROP VIEW " + view);
      slow.awaitLoaded();
      assertThat(job.output()).doesNotContain("Restarting");
    }
  }

  @Test
  void recordWhoseSchemaIsNowhereHoldsOnlyItsTablesUntilTheTopicIsFilledAgain() {
    try (Pipeline pipeline = new Pipeline("schemaless")) {
      Source lost = pipeline.source("lost").insert("{_id: 0}");
      Source orders = pipeline.source("orders").insert("{_id: 0}");
      pipeline.run();
      pipeline.awaitCaptured();
      lost.awaitLoaded();
      var record = pipeline.kafka().read(lost.topic().name(), IsolationLevel.READ_COMMITTED).get(0);
      ByteBuffer.wrap(record.value()).putInt(1, 987_654);
      pipeline.kafka().resend(record);
      lost.insert("{_id: 1}");

      pipeline.awaitStatus(
          "the cause",
          status ->
              assertThat(status.errors(lost))
                  .anyMatch(error -> error.contains("has the schema 987654")));
      orders.insert("{_id: 1}").awaitLoaded();
      assertThat(lost.table().count()).isEqualTo(1);

      pipeline.kafka().delete(List.of(lost.topic().name()));
      lost.awaitLoaded();
      pipeline.awaitHealth();
      assertThat(pipeline.deadLetters()).isZero();
    }
  }
}
