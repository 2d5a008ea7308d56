package io.millrace.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.system.harness.Background;
import io.millrace.system.harness.Job;
import io.millrace.system.harness.Pipeline;
import io.millrace.system.harness.Processes;
import io.millrace.system.harness.Source;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.apache.kafka.common.IsolationLevel;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;

/**
 * Runs both jobs through as many checkpoints as a week has at the default interval, while new ids
 * come and go. Kafka's and the purge's times are cut from weeks to minutes. {@code
 * -Dmillrace.checkpoints} sets another count.
 */
@Tag("soak")
@Isolated
class AgeingIT {
  private static final long CHECKPOINTS =
      Long.getLong("millrace.checkpoints", Duration.ofDays(7).toSeconds());
  private static final int SAMPLES = 40;
  private static final int BATCH = 20;
  private static final int STEPS_PER_BATCH = 25;

  @AutoClose private final Pipeline pipeline = new Pipeline("ageing");
  private final Source queue = pipeline.source("queue");

  private record Sample(
      long checkpoints,
      long heapBytes,
      long threads,
      long files,
      long storedRows,
      long controlRecords) {}

  @Test
  void nothingGrowsWithTime() {
    pipeline
        .file()
        .pipeline("checkpoint.interval", "10ms")
        .sink("flush.interval-ms", 1000)
        .kafka("topic.properties", "{max.compaction.lag.ms: 120000, delete.retention.ms: 60000}");
    // The usual options leave out the optimizing compiler, which so long a run needs.
    pipeline.setEnvironment("MILLRACE_JAVA_OPTS", "-Xmx512m");
    queue.fill(BATCH, 100);
    Job young = pipeline.run();
    pipeline.awaitCaptured();
    young.stop();
    List<Job> jobs = new ArrayList<>();
    Duration firstStart = timeToStart(jobs, -1);
    List<Sample> samples = new ArrayList<>();
    try (Background unused = new Background(this::write)) {
      for (int i = 1; i <= SAMPLES; i++) {
        long due = CHECKPOINTS * i / SAMPLES;
        pipeline.await(
            due + " checkpoints",
            Duration.ofHours(1),
            () -> assertThat(checkpoints()).isGreaterThanOrEqualTo(due));
        assertThat(jobs.get(0).output()).doesNotContain("Restarting");
        samples.add(sample(jobs.get(0)));
        System.out.println("ageing: " + samples.get(i - 1));
      }
    }
    queue.awaitLoaded();
    jobs.get(0).stop();
    Duration lastStart = timeToStart(jobs, -2);
    System.out.println(
        "ageing: started in " + firstStart + " at first, and in " + lastStart + " at last");

    assertLevel(samples, "live heap", Sample::heapBytes, 1.1);
    assertLevel(samples, "threads", Sample::threads, 1.1);
    assertLevel(samples, "open files", Sample::files, 1.1);
    assertLevel(samples, "stored rows", Sample::storedRows, 1.25);
    assertLevel(samples, "records of the control topic", Sample::controlRecords, 1.25);
    assertThat(lastStart).isLessThan(firstStart.multipliedBy(2));
  }

  /** Steady growth would make the last quarter's highest value twice the second's. */
  private static void assertLevel(
      List<Sample> samples, String what, ToLongFunction<Sample> value, double slack) {
    long early =
        samples.subList(SAMPLES / 4, SAMPLES / 2).stream().mapToLong(value).max().orElseThrow();
    long late =
        samples.subList(SAMPLES * 3 / 4, SAMPLES).stream().mapToLong(value).max().orElseThrow();
    assertThat((double) late).as(what).isLessThanOrEqualTo(early * slack);
  }

  private void write(int step) {
    if (step % STEPS_PER_BATCH == 0) {
      int from = (step / STEPS_PER_BATCH + 1) * BATCH;
      queue.insert(from, from + BATCH, id -> "{_id: %d, n: %1$d}".formatted(id));
      queue.delete("{_id: {$lt: %d}}".formatted(from));
    }
  }

  /** From the launch until a new document shows. */
  private Duration timeToStart(List<Job> jobs, int id) {
    queue.insert("{_id: " + id + "}");
    long began = System.nanoTime();
    jobs.add(pipeline.run());
    queue.table().whereId(id).awaitCount(1);
    return Duration.ofNanos(System.nanoTime() - began);
  }

  /** Of the job that has had fewer. */
  private long checkpoints() {
    return Stream.of("capture", "load")
        .mapToLong(
            job ->
                Stream.of(pipeline.stateFolder().resolve(job).toFile().list())
                    .filter(name -> name.startsWith("chk-"))
                    .mapToLong(name -> Long.parseLong(name.substring("chk-".length())))
                    .max()
                    .orElse(0))
        .min()
        .orElseThrow();
  }

  private Sample sample(Job job) {
    return new Sample(
        checkpoints(),
        job.liveHeapBytes(),
        Processes.count(job.pid(), "task"),
        Processes.count(job.pid(), "fd"),
        queue.table().storage().count(),
        pipeline
            .kafka()
            .read(pipeline.name() + ".control", IsolationLevel.READ_UNCOMMITTED)
            .size());
  }
}
