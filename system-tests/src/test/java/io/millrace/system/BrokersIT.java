package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Event;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Kafka;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Project;
import io.millrace.system.harness.Proxy;
import io.millrace.system.harness.Source;
import io.millrace.system.servers.KafkaCluster;
import io.millrace.system.servers.StandaloneKafka;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;

/** New topics, on three brokers and in great numbers. */
@Tag("soak")
@Isolated
class BrokersIT {
  @Test
  void topicThatIsMadeWhileABrokerIsDownOutlivesTheLossOfAnother() {
    try (KafkaCluster cluster =
            KafkaCluster.start(Project.newFolder("kafka"), UnaryOperator.identity());
        Kafka kafka = new Kafka(cluster.bootstrapServers());
        Pipeline pipeline = new Pipeline("rolling", kafka)) {
      pipeline.run();
      pipeline.awaitCaptured();
      pipeline.source(Pipeline.PULSE).awaitLoaded();
      String control = pipeline.name() + ".control";
      cluster.brokers().get(0).kill();
      pipeline.await(
          "the broker to be missed",
          () -> assertThat(kafka.describe(control).partitions().get(0).isr()).hasSize(2));

      Source late = pipeline.source("late").insert("{_id: 1}");
      late.awaitLoaded();
      cluster.brokers().get(0).restart();
      pipeline.await(
          "three replicas in sync",
          () ->
              Stream.of(control, late.topic().name())
                  .forEach(
                      topic ->
                          assertThat(kafka.describe(topic).partitions().get(0).isr()).hasSize(3)));
      cluster.brokers().get(1).kill();

      late.insert("{_id: 2}").awaitLoaded();
    }
  }

  /**
   * Asked for in turn, the topics' metadata would take 75 seconds, and a transaction may last 60.
   */
  @Test
  void backlogOfManyTopicsFitsInATransactionThoughTheBrokerIsSlow() {
    try (Pipeline pipeline = new Pipeline("spread");
        Proxy kafka = pipeline.proxyKafka()) {
      List<Source> sources =
          IntStream.range(0, 150)
              .mapToObj(n -> pipeline.source("c" + n).insert("{_id: 0}"))
              .toList();
      Job first = pipeline.capture();
      pipeline.awaitCaptured();
      first.stop();
      sources.forEach(source -> source.insert("{_id: 1}"));
      kafka.slowDown(pipeline.name() + "." + pipeline.name() + ".c", Duration.ofMillis(500));

      Job second = pipeline.capture();

      sources.get(149).topic().awaitHistory("1", Event::op, "c");
      assertThat(second.output()).doesNotContain("Restarting");
    }
  }

  @Test
  void morePartitionsThanOneRequestMayMakeAreMade() {
    try (StandaloneKafka broker = StandaloneKafka.start(Project.newFolder("kafka"), Map.of());
        Kafka kafka = new Kafka(broker.bootstrapServers());
        Pipeline pipeline = new Pipeline("many", kafka)) {
      IntStream.range(0, 480).forEach(n -> pipeline.source("c" + n).withImages());
      pipeline.file().kafka("partitions", 16);

      Job capture = pipeline.capture();

      pipeline.await(
          "the start",
          Duration.ofMinutes(5),
          () -> assertThat(capture.output()).contains("Reading 481 collection(s)"));
      assertThat(kafka.topics(pipeline.name())).hasSize(482);
    }
  }
}
