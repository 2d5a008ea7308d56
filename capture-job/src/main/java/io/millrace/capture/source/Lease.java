package io.millrace.capture.source;

import io.millrace.capture.Attempt;
import io.millrace.capture.mongo.Cluster;
import io.millrace.capture.topics.Owner;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.Patience;
import io.millrace.schemas.Restart;
import io.millrace.schemas.control.Entries;
import io.millrace.schemas.control.Report;
import io.millrace.schemas.control.Reporter;
import io.millrace.schemas.kafka.KafkaClients;
import io.millrace.schemas.pipeline.Pipeline;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sees to it that one capture job, of one MongoDB cluster, writes a pipeline's topics. */
final class Lease {
  static final String ROLE = "coordinator";

  private static final Logger LOG = LoggerFactory.getLogger(Lease.class);
  private static final String HEARTBEAT =
      new Reporter.Part(Pipeline.Side.CAPTURE, ROLE, 0, 1).name();

  /** How far two machines' clocks may differ before a live heartbeat is taken for an old one. */
  private static final long CLOCK_SKEW_MILLIS = 60_000;

  private final Attempt attempt;
  private final String pipeline;

  Lease(Attempt attempt) {
    this.attempt = attempt;
    pipeline = attempt.pipeline().name();
  }

  /** Returns once the owner has been silent for long enough, and refuses if it speaks. */
  void awaitSilence() {
    Optional<Report> first = heartbeat();
    long started = System.currentTimeMillis();
    if (first.isEmpty() || started - first.get().atMillis() > CLOCK_SKEW_MILLIS) {
      return;
    }
    // A few beats are always waited for, so that a slow clock does not pass for silence.
    long end =
        Math.min(
            started + Report.STALE_MILLIS,
            Math.max(started + 3000, first.get().atMillis() + Report.STALE_MILLIS));
    for (Optional<Report> last = first;
        last.isPresent() && System.currentTimeMillis() < end;
        last = heartbeat()) {
      if (last.get().atMillis() != first.get().atMillis()) {
        throw rival();
      }
      Patience.sleep(200);
    }
  }

  /** Returns whether the cluster is the owner's. Another one must have been accepted. */
  boolean requireCluster(Owner owner, Cluster cluster) {
    if (owner.cluster().isSameAs(cluster)) {
      return true;
    }
    if (!cluster.label().equals(attempt.pipeline().source().acceptedCluster())) {
      throw new MillraceException(
          """
          The pipeline %s captures the MongoDB cluster %s, but %s is another one. Nothing was changed.
          Correct the address, or give this pipeline another name. To move the pipeline there, and delete the rows that it lacks, add 'accept-cluster: "%s"' under source:."""
              .formatted(
                  pipeline,
                  owner.cluster().label(),
                  attempt.pipeline().source().hosts(),
                  cluster.label()));
    }
    LOG.warn("Moving the pipeline to the MongoDB cluster {}", cluster.label());
    return false;
  }

  /** Takes the pipeline over. Once this returns, no earlier writer can commit. */
  void claim(Owner mine) {
    mine.claim(attempt.control());
    attempt.reporter().start();
    List<String> ids =
        IntStream.range(0, mine.transactionalIds())
            .mapToObj(subtask -> Owner.transactionalId(pipeline, subtask))
            .toList();
    attempt
        .patience()
        .run(KafkaClients.SERVER, () -> attempt.control().admin().fenceProducers(ids).all().get());
  }

  /** Throws if the pipeline is no longer this term's. */
  void require(Owner mine) {

    Optional<Owner> owner = Owner.of(attempt.control().refresh());
    // An earlier owner is no rival: the control topic has gone back.
    if (owner
        .filter(
            it ->
                !it.instance().equals(mine.instance())
                    && it.claimedAtMillis() > mine.claimedAtMillis())
        .isPresent()) {
      attempt.reporter().fallSilent();
      throw rival();
    }
    if (owner.isEmpty() || !owner.get().term().equals(mine.term())) {
      throw new Restart("The control topic no longer names this start of capture.");
    }
  }

  private Optional<Report> heartbeat() {
    return attempt.control().refresh().get(Entries.REPORTS, HEARTBEAT).filter(r -> !r.stopped());
  }

  private MillraceException rival() {
    return new MillraceException(
        """
        Another capture job is running the pipeline %s.
        Stop it first, or give this one its own pipeline.name."""
            .formatted(pipeline));
  }
}
