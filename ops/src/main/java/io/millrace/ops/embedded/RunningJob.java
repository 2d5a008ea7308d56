package io.millrace.ops.embedded;

import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.retry.RestartException;
import io.millrace.schemas.MillraceException;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.JobID;
import org.apache.flink.core.execution.RestoreMode;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.executiongraph.AccessExecutionGraph;
import org.apache.flink.runtime.executiongraph.ErrorInfo;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.SerializedThrowable;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One job on the embedded cluster, from resuming it to its last checkpoint. */
final class RunningJob {
  private static final Logger LOG = LoggerFactory.getLogger(RunningJob.class);
  private static final Duration LAST_CHECKPOINT_WAIT = Duration.ofSeconds(10);

  private final String name;
  private final StateFolder state;
  private final MiniCluster cluster;
  private final JobID id;
  private long reportedFailureAt;
  private boolean ended;

  private RunningJob(String name, StateFolder state, MiniCluster cluster, JobID id) {
    this.name = name;
    this.state = state;
    this.cluster = cluster;
    this.id = id;
  }

  static RunningJob start(
      EmbeddedJob job, Pipeline pipeline, StateFolder state, MiniCluster cluster)
      throws IOException {
    StreamExecutionEnvironment env =
        new StreamExecutionEnvironment(
            FlinkSettings.job(pipeline.name() + "-" + job.name(), state.path()));
    job.definition().define(env, pipeline, state.instanceId());
    JobGraph graph = env.getStreamGraph().getJobGraph();

    Optional<Path> checkpoint = state.keepNewestCheckpoint();
    if (checkpoint.isPresent()) {
      // Claimed, so that Flink deletes it, but only once a newer one is complete.
      graph.setSavepointRestoreSettings(
          SavepointRestoreSettings.forPath(
              FlinkSettings.uri(checkpoint.get()), false, RestoreMode.CLAIM));
      LOG.info("Resuming {} from its last checkpoint", job.name());
    } else {
      LOG.info("Starting {} with no saved state", job.name());
    }
    return new RunningJob(job.name(), state, cluster, cluster.submitJob(graph).join().getJobID());
  }

  /** Reports a restart that has begun since the last look, and throws if the job has ended. */
  void look(Path log) {
    AccessExecutionGraph graph = cluster.getExecutionGraph(id).join();
    ErrorInfo failure = graph.getFailureInfo();
    switch (graph.getState()) {
      case FAILED, FINISHED, CANCELED, SUSPENDED -> {
        ended = true;
        throw explain(failure, log);
      }
      // The failure is final, and is reported once the job has ended.
      case FAILING, CANCELLING -> {}
      case INITIALIZING, CREATED, RUNNING, RESTARTING, RECONCILING -> {
        if (failure != null && failure.getTimestamp() != reportedFailureAt) {
          reportedFailureAt = failure.getTimestamp();
          Throwable cause = causeOf(failure);
          if (cause instanceof RestartException) {
            LOG.info("Restarting {} from its last checkpoint: {}", name, cause.getMessage());
          } else {
            LOG.warn("Restarting {} from its last checkpoint: {}", name, oneLine(cause));
          }
        }
      }
    }
  }

  /**
   * Stops at a savepoint, which unlike a checkpoint followed by a cancel waits until what it covers
   * is committed. If that cannot be done in time, the previous checkpoint is as safe to resume
   * from.
   */
  CompletableFuture<Void> stop() {
    if (ended) {
      return CompletableFuture.completedFuture(null);
    }
    return cluster
        .stopWithSavepoint(id, FlinkSettings.uri(state.path()), false, SavepointFormatType.NATIVE)
        .orTimeout(LAST_CHECKPOINT_WAIT.toMillis(), TimeUnit.MILLISECONDS)
        .thenApply(savepoint -> "Stopped {} at a last checkpoint")
        .exceptionally(failure -> "Stopped {}; it will resume from its previous checkpoint")
        .thenAccept(outcome -> LOG.info(outcome, name));
  }

  private MillraceException explain(@Nullable ErrorInfo failure, Path log) {
    if (failure == null) {
      return new MillraceException("The %s job ended unasked. See %s".formatted(name, log));
    }
    Throwable cause = causeOf(failure);
    return cause instanceof MillraceException explained
        ? explained
        : new MillraceException(
            "The %s job failed: %s\nThe stack trace is in %s".formatted(name, oneLine(cause), log));
  }

  /** Millrace's own explanation if there is one, else the root cause. */
  private static Throwable causeOf(ErrorInfo failure) {
    Throwable cause = failure.getException().deserializeError(RunningJob.class.getClassLoader());
    while (!(cause instanceof MillraceException) && cause.getCause() != null) {
      cause = SerializedThrowable.get(cause.getCause(), RunningJob.class.getClassLoader());
    }
    return cause;
  }

  private static String oneLine(Throwable cause) {
    String kind = cause instanceof MillraceException ? "" : cause.getClass().getSimpleName() + ": ";
    return kind
        + Objects.toString(cause.getMessage(), "no detail").strip().replaceAll("\\s*\\R\\s*", " ");
  }
}
