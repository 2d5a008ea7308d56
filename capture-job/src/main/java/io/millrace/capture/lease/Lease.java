package io.millrace.capture.lease;

import io.millrace.capture.mongo.ClusterIdentity;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.SourceSettings;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.control.Report;
import io.millrace.runtime.kafka.TopicNames;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.runtime.retry.RestartException;
import io.millrace.runtime.retry.Threads;
import io.millrace.runtime.retry.Timer;
import io.millrace.schemas.MillraceException;
import java.time.Clock;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sees to it that one capture job, of one MongoDB cluster, writes a pipeline's topics. */
public final class Lease {
  /** The part of the job whose reports are the owner's heartbeat. */
  public static final StatusReporter.Part HOLDER =
      new StatusReporter.Part(Pipeline.Side.CAPTURE, "coordinator", 0, 1);

  private static final Logger LOG = LoggerFactory.getLogger(Lease.class);
  private final String pipeline;
  private final ControlTopic control;
  private final StatusReporter reporter;
  private final Clock clock;

  public Lease(String pipeline, ControlTopic control, StatusReporter reporter, Clock clock) {
    this.pipeline = pipeline;
    this.control = control;
    this.reporter = reporter;
    this.clock = clock;
  }

  /** Returns once the owner has been silent for long enough, and refuses if it speaks. */
  public void awaitSilence() {
    Optional<Long> first = heartbeat();
    if (first.isEmpty()) {
      return;
    }
    Timer silence = Timer.start(LeaseRules.silenceNeeded(first.get(), clock.millis()));
    for (Optional<Long> last = first;
        last.isPresent() && !silence.isExpired();
        last = heartbeat()) {
      if (!last.equals(first)) {
        throw rival();
      }
      Threads.sleep(200);
    }
  }

  /** Returns whether the cluster is the owner's. Another one must have been accepted. */
  public boolean requireCluster(Owner owner, ClusterIdentity cluster, SourceSettings source) {
    if (owner.latestCluster(control).isSameAs(cluster)) {
      return true;
    }
    if (!cluster.label().equals(source.acceptedCluster())) {
      throw new MillraceException(
          """
          The pipeline %s captures the MongoDB cluster %s, but %s is another one. Nothing was changed.
          Correct the address, or give this pipeline another name. To move the pipeline there, and delete the rows that it lacks, add 'accept-cluster: "%s"' under source:."""
              .formatted(pipeline, owner.cluster().label(), source.hosts(), cluster.label()));
    }
    LOG.warn("Moving the pipeline to the MongoDB cluster {}", cluster.label());
    return false;
  }

  /** Takes the pipeline over. Once this returns, no earlier writer can commit. */
  public Owner claim(
      Optional<Owner> earlier,
      JobIdentity job,
      String run,
      int transactionalIds,
      ClusterIdentity cluster) {
    Owner mine = LeaseRules.successor(earlier, job, run, transactionalIds, cluster, clock.millis());
    mine.claim(control);
    reporter.start();
    List<String> ids =
        IntStream.range(0, mine.transactionalIds())
            .mapToObj(subtask -> TopicNames.transactionalId(pipeline, subtask))
            .toList();
    control
        .brokers()
        .call(
            admin -> {
              admin.fenceProducers(ids).all().get();
              return ids;
            });
    return mine;
  }

  /** Throws if the pipeline is no longer this term's. */
  public void require(Owner mine) {

    switch (LeaseRules.standing(mine, Owner.of(control.refresh()))) {
      case HELD -> {}
      case LAPSED ->
          throw new RestartException("The control topic no longer names this start of capture.");
      case TAKEN -> {
        reporter.stopSilently();
        throw rival();
      }
    }
  }

  private Optional<Long> heartbeat() {
    return control
        .refresh()
        .get(Entries.REPORTS, HOLDER.name())
        .filter(report -> !report.stopped())
        .map(Report::atMillis);
  }

  private MillraceException rival() {
    return new MillraceException(
        """
        Another capture job is running the pipeline %s.
        Stop it first, or give this one its own pipeline.name."""
            .formatted(pipeline));
  }
}
