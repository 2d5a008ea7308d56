package io.millrace.system;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Event;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Kafka;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Proxy;
import io.millrace.system.harness.Source;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.Uuid;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Topics that are deleted, cut short or set up by someone else. */
class LostTopicsIT {
  private static final String MONTH_MILLIS = "2592000000";

  @Test
  @Tag("soak")
  void keysStayInTheirPartitionsWhenTheControlTopicIsLostAfterMoreWereAdded() {
    try (Pipeline pipeline = new Pipeline("nocontrol")) {
      Source orders = pipeline.source("orders").fill(100, 0);
      Source dropped = pipeline.source("dropped").fill(10, 0);
      pipeline.file().kafka("partitions", 2);
      Job run = pipeline.run();
      orders.awaitLoaded();
      dropped.awaitLoaded();
      run.stop();

      pipeline.kafka().increasePartitions(orders.topic().name(), 5);
      pipeline.kafka().delete(List.of(pipeline.name() + ".control"));
      orders.update("{}", "{$set: {n: 1}}");
      orders.delete("{_id: {$lt: 10}}");
      dropped.driver().drop();
      pipeline.run();

      orders.awaitLoaded();
      orders.topic().awaitKeysOf(orders);
      assertThat(orders.topic().events()).extracting(Event::partition).containsOnly(0, 1);
      dropped.table().awaitCount(0);
    }
  }

  @Test
  @Tag("soak")
  void generationThatTheTableHasHadIsNotUsedAgainWhenAllElseIsLost() {
    try (Pipeline pipeline = new Pipeline("allgone")) {
      Source orders = pipeline.source("orders").fill(100, 0);
      Job run = pipeline.run();
      orders.awaitLoaded();
      // That puts the generation ahead of the clock, whichever minute the rest falls in.
      pipeline.kafka().delete(List.of(orders.topic().name()));
      orders.topic().awaitKeysOf(orders);
      orders.update("{}", "{$set: {n: 1}}");
      orders.awaitLoaded();
      run.stop();

      pipeline.kafka().delete(pipeline.kafka().topics(pipeline.name()));
      orders.update("{}", "{$set: {n: 2}}");
      orders.delete("{_id: {$lt: 10}}");
      pipeline.file().pipeline("state-dir", "empty");
      pipeline.run();

      orders.awaitLoaded();
    }
  }

  @Test
  @Tag("soak")
  void topicThatIsMadeAgainIsNoticedOnABrokerWithNoTopicIds() {
    try (Pipeline pipeline = new Pipeline("noids");
        Proxy kafka = pipeline.proxyKafka()) {
      kafka.hideTopicIds();
      Source orders = pipeline.source("orders").fill(100, 0);
      Job run = pipeline.run();
      orders.awaitLoaded();
      run.stop();
      assertThat(pipeline.kafka().read(pipeline.name() + ".control", IsolationLevel.READ_COMMITTED))
          .anyMatch(
              record ->
                  new String(record.value(), UTF_8).contains("\"topicId\":\"" + Uuid.ZERO_UUID));

      pipeline.kafka().delete(List.of(orders.topic().name()));
      pipeline.await(
          "the topic to be made by another",
          () -> pipeline.kafka().createCompacted(orders.topic().name(), 1));
      orders.set(99, "{n: 1}");
      pipeline.run();

      orders.awaitLoaded();
      orders.topic().awaitKeysOf(orders);
    }
  }

  @Test
  void onlySettingsThatCorrectnessNeedsAreChangedAndCheckSaysSoFirst() {
    try (Pipeline pipeline = new Pipeline("settings")) {
      Kafka kafka = pipeline.kafka();
      Source orders = pipeline.source("orders").fill(100, 0);
      Source theirs = pipeline.source("theirs").fill(10, 0);
      kafka.createCompacted(theirs.topic().name(), 1);
      kafka.configure(
          theirs.topic().name(),
          Map.of("max.compaction.lag.ms", "86400000", "cleanup.policy", "delete"));
      pipeline.file().kafka("partitions", 2);

      String check = pipeline.start("check").awaitExit(0).output();
      Job run = pipeline.run();
      theirs.awaitLoaded();
      orders.awaitLoaded();
      run.stop();
      kafka.configure(orders.topic().name(), Map.of("delete.retention.ms", MONTH_MILLIS));
      pipeline.run();
      pipeline.awaitCaptured();

      assertThat(check)
          .contains(
              "will change the topic "
                  + theirs.topic().name()
                  + ": cleanup.policy from delete to compact, max.message.bytes from");
      assertThat(kafka.setting(theirs.topic().name(), "cleanup.policy")).isEqualTo("compact");
      assertThat(kafka.setting(theirs.topic().name(), "min.compaction.lag.ms")).isEqualTo("0");
      assertThat(kafka.describe(theirs.topic().name()).partitions()).hasSize(1);
      assertThat(kafka.setting(orders.topic().name(), "delete.retention.ms"))
          .isEqualTo(MONTH_MILLIS);
    }
  }
}
