package io.millrace.ops.resync;

import io.millrace.ops.console.Formats;
import io.millrace.ops.status.CollectionStatus;
import io.millrace.ops.status.Stage;
import io.millrace.ops.status.Status;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.retry.Retrier;
import io.millrace.runtime.retry.Threads;
import io.millrace.runtime.retry.Timer;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.names.Namespace;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.function.Consumer;

/** Asks the running capture job to read collections again, and waits for its answer. */
public final class ResyncRequest {
  private static final long POLL_MILLIS = 200;

  /** Long enough for a restart, and for the transaction of a killed job to expire. */
  private static final Duration RETRY_LIMIT = Duration.ofSeconds(90);

  private final Pipeline pipeline;
  private final Consumer<String> progress;

  public ResyncRequest(Pipeline pipeline, Consumer<String> progress) {
    this.pipeline = pipeline;
    this.progress = progress;
  }

  /** Returns once every collection's records are committed to Kafka. */
  public void run(Collection<Namespace> collections) {
    try (ControlTopic first = ControlTopic.latest(pipeline, Retrier.upTo(Duration.ofSeconds(3)));
        ControlTopic latest = ControlTopic.latest(pipeline, Retrier.upTo(RETRY_LIMIT));
        ControlTopic committed = latest.openCommitted()) {
      Status before = Status.read(first);
      requirePossible(before, collections);
      latest.topics().requestResyncs(collections);
      await(new ArrayList<>(new LinkedHashSet<>(collections)), before, latest, committed);
    }
  }

  private void requirePossible(Status status, Collection<Namespace> collections) {
    if (status.capture().state() == Stage.State.STOPPED) {
      throw new MillraceException(
          "A resync is the capture job's work, and that of %s is not running: %s.\nStart it with `millrace capture` or `millrace run`, then try again."
              .formatted(pipeline.name(), status.capture().problem()));
    }
    List<String> captured =
        status.collections().stream().map(CollectionStatus::collection).toList();
    for (Namespace name : collections) {
      if (!captured.contains(name.toString())) {
        throw new MillraceException(
            "%s does not capture %s. `millrace status` lists its collections."
                .formatted(pipeline.name(), name));
      }
    }
  }

  private void await(
      List<Namespace> waiting, Status before, ControlTopic latest, ControlTopic committed) {
    Timer sinceAlive = Timer.start(RETRY_LIMIT);
    Timer progressPeriod = Timer.start(Duration.ofSeconds(5));
    while (!waiting.isEmpty()) {
      Threads.sleep(POLL_MILLIS);
      Status status = Status.read(latest);
      for (Namespace name : List.copyOf(waiting)) {
        if (latest.topics().isAnswered(name) && committed.refresh().topics().isAnswered(name)) {
          waiting.remove(name);
          progress.accept("%s has been read again.".formatted(name));
        }
      }

      if (status.capture().state() != Stage.State.STOPPED) {
        sinceAlive.reset();
      } else if (sinceAlive.isExpired()) {
        throw new MillraceException(
            "The capture job has stopped: %s.\nThe request stands, and the job resumes it when it is started."
                .formatted(status.capture().problem()));
      }
      if (progressPeriod.resetIfExpired()) {
        waiting.forEach(name -> progress.accept(describe(name, before, status)));
      }
    }
  }

  private static String describe(Namespace name, Status before, Status now) {
    if (now.capture().state() != Stage.State.RUNNING) {
      return "%s: capture is %s: %s"
          .formatted(name, now.capture().state(), now.capture().problem());
    }
    long read = documentsRead(now, name);
    long earlier = documentsRead(before, name);
    // The count starts again when the job restarts.
    return "%s: %s documents read"
        .formatted(name, Formats.count(read < earlier ? read : read - earlier));
  }

  private static long documentsRead(Status status, Namespace name) {
    return status.collections().stream()
        .filter(one -> one.collection().equals(name.toString()))
        .mapToLong(CollectionStatus::documentsRead)
        .sum();
  }
}
