package io.millrace.ops.embedded;

import io.millrace.runtime.config.Pipeline;
import io.millrace.schemas.MillraceException;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs jobs on one Flink cluster inside this process, until asked to stop or until one fails. */
public final class EmbeddedFlink {
  private static final Logger LOG = LoggerFactory.getLogger(EmbeddedFlink.class);
  private static final Duration LOOK_INTERVAL = Duration.ofMillis(500);
  private static final Duration SHUTDOWN_WAIT = Duration.ofSeconds(3);

  private final Pipeline pipeline;
  private final List<EmbeddedJob> jobs;
  private final CompletableFuture<?> stop;
  private final Path log;
  private final List<StateFolder> states = new ArrayList<>();

  /** Completing {@code stop} ends {@link #run} cleanly. */
  public EmbeddedFlink(Pipeline pipeline, List<EmbeddedJob> jobs, CompletableFuture<?> stop) {
    this.pipeline = pipeline;
    this.jobs = jobs;
    this.stop = stop;
    this.log = stateDir().resolve((jobs.size() == 1 ? jobs.get(0).name() : "run") + ".log");
  }

  /** Throws {@link MillraceException} if a job is refused or fails for good. */
  public void run() throws Exception {
    try {
      jobs.forEach(job -> states.add(StateFolder.lock(stateDir(), job.name())));
      try (JobLog unused = new JobLog(log)) {
        runOnCluster();
      }
    } finally {
      for (StateFolder state : states) {
        state.close();
      }
    }
  }

  private void runOnCluster() throws Exception {
    Path scratch = states.get(0).freshScratch();
    // Compression libraries unpack themselves there, and a killed process would leave them behind.
    System.setProperty("java.io.tmpdir", scratch.toString());
    MiniCluster cluster =
        new MiniCluster(
            FlinkSettings.cluster(
                jobs.size(), pipeline.job().parallelism(), scratch, metricsPort()));
    try {
      cluster.start();

      if (!stop.isDone()) {
        runJobs(cluster);
      }
    } finally {
      cluster
          .closeAsync()
          .exceptionally(failure -> null)
          .completeOnTimeout(null, SHUTDOWN_WAIT.toMillis(), TimeUnit.MILLISECONDS)
          .join();
    }
  }

  private void runJobs(MiniCluster cluster) throws IOException, InterruptedException {
    List<RunningJob> running = new ArrayList<>();
    try {
      for (int i = 0; i < jobs.size(); i++) {
        running.add(RunningJob.start(jobs.get(i), pipeline, states.get(i), cluster));
      }
      LOG.info("Flink's log is {}", log);
      watch(cluster, running);
    } finally {
      running.stream().map(RunningJob::stop).toList().forEach(CompletableFuture::join);
    }
  }

  private void watch(MiniCluster cluster, List<RunningJob> running) throws InterruptedException {
    CountDownLatch stopped = new CountDownLatch(1);
    var unused = stop.thenRun(stopped::countDown);
    boolean hadWorker = false;
    do {
      running.forEach(job -> job.look(log));
      // After a fatal error Flink's task manager quits, and the jobs would wait for it for ever.
      boolean hasWorker = cluster.requestClusterOverview().join().getNumTaskManagersConnected() > 0;
      if (hadWorker && !hasWorker) {
        throw new MillraceException(
            "Flink's task manager has stopped; the cause is in %s\nStart the command again to resume."
                .formatted(log));
      }
      hadWorker = hasWorker;
    } while (!stopped.await(LOOK_INTERVAL.toMillis(), TimeUnit.MILLISECONDS));
  }

  private OptionalInt metricsPort() {
    String range = pipeline.job().metricsPort();
    if (range == null) {
      return OptionalInt.empty();
    }
    int port = MetricsPort.firstFree(range);
    LOG.info("Serving Prometheus metrics on port {}", port);
    return OptionalInt.of(port);
  }

  private Path stateDir() {
    return Path.of(pipeline.job().stateDir());
  }
}
