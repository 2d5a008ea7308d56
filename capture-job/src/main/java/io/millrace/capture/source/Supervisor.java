package io.millrace.capture.source;

import io.millrace.capture.Attempt;
import io.millrace.capture.check.CaptureChecks;
import io.millrace.capture.mongo.Mongo;
import io.millrace.capture.topics.Doubts;
import io.millrace.capture.topics.Owner;
import io.millrace.capture.topics.SchemaKeeper;
import io.millrace.schemas.Background;
import io.millrace.schemas.Finding;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.Patience;
import io.millrace.schemas.Preflight;
import io.millrace.schemas.Restart;
import io.millrace.schemas.control.ProgressLine;
import io.millrace.schemas.kafka.KafkaChecks;
import io.millrace.schemas.pipeline.Pipeline;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The coordinator's own thread. It starts the job up, and then looks out for a rival, and for a
 * server that has lost something.
 */
final class Supervisor implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Supervisor.class);
  private static final long PERIOD_MILLIS = 1000;
  private static final long AUDIT_PERIOD_MILLIS = 5000;
  private static final long MONGO_PERIOD_MILLIS = 2000;

  private final Pipeline pipeline;
  private final Identity identity;
  private final SplitEnumeratorContext<?> context;
  private final Background thread;
  private volatile @Nullable Attempt attempt;
  private volatile Optional<String> problem = Optional.empty();

  Supervisor(
      Pipeline pipeline,
      Identity identity,
      SplitEnumeratorContext<?> context,
      CaptureState saved,
      BiConsumer<Attempt, Startup.Ready> onReady) {
    this.pipeline = pipeline;
    this.identity = identity;
    this.context = context;
    int parallelism = context.currentParallelism();
    thread = new Background("supervisor", 0, () -> run(parallelism, saved, onReady), this::fail);
  }

  private void run(
      int parallelism, CaptureState saved, BiConsumer<Attempt, Startup.Ready> onReady) {
    // Checkpoints complete while the checks wait for a server, so nothing else would show it.
    Attempt.showAsStuck(context.metricGroup());
    Preflight.await(this::checkKafka);
    Attempt opened = Attempt.open(pipeline, Lease.ROLE, 0, 1, context.metricGroup());
    attempt = opened;
    opened.reporter().alsoStuckWhen(() -> problem);
    // A restart of Flink's own goes on, whatever has become of the collections since.
    if (Owner.of(opened.control().refresh())
        .filter(owner -> owner.submission().equals(identity.submission()))
        .isEmpty()) {
      problem = Optional.of("its checks have not passed yet");
      Preflight.await(() -> CaptureChecks.run(pipeline));
      problem = Optional.empty();
    }
    Startup.Ready ready;
    try (Mongo mongo = Mongo.open(pipeline.source(), opened.patience())) {
      ready = new Startup(opened, mongo).run(identity, parallelism, saved);
    }
    showDoubts(opened);
    onReady.accept(opened, ready);
    watch(opened, ready);
  }

  private List<Finding> checkKafka() {
    try {
      return List.of(KafkaChecks.brokers(pipeline.kafka()));
    } catch (InterruptedException e) {
      throw Background.unchecked(e);
    }
  }

  private void showDoubts(Attempt opened) {
    Map<Namespace, String> waiting = new Doubts(opened).explain();
    waiting.forEach((name, why) -> opened.reporter().of(name).error("masking", why));
    problem = waiting.values().stream().findFirst();
  }

  private void watch(Attempt opened, Startup.Ready ready) {
    Lease lease = new Lease(opened);
    ProgressLine progress = new ProgressLine(opened.control(), Pipeline.Side.CAPTURE);
    SchemaKeeper schemas = new SchemaKeeper(opened);
    // The registry and MongoDB have threads of their own, so that waiting for one hides nothing
    // else.
    try (Background unusedRegistry =
            new Background("audit", AUDIT_PERIOD_MILLIS, () -> audit(schemas), this::fail);
        MongoAudit mongo = new MongoAudit(opened, ready.owner().run());
        Background unusedMongo =
            new Background("mongo-audit", MONGO_PERIOD_MILLIS, mongo::run, this::fail)) {
      while (true) {
        Patience.sleep(PERIOD_MILLIS);
        lease.require(ready.owner());
        opened.control().requireOnward();
        progress.logIfDue();
        showDoubts(opened);
        Optional<String> cause = ready.audit().run();
        if (cause.isPresent()) {
          throw new Restart(cause.get());
        }
      }
    }
  }

  private static void audit(SchemaKeeper schemas) {
    try {
      schemas.audit();
    } catch (IOException e) {
      // Known schemas flow without the registry. A writer that needs it says so.
      LOG.debug("The schema registry does not answer", e);
    } catch (InterruptedException e) {
      throw Background.unchecked(e);
    }
  }

  private void fail(Throwable cause) {
    Attempt opened = attempt;
    Throwable exception = cause instanceof Error ? new IllegalStateException(cause) : cause;
    RuntimeException failure =
        opened == null
            ? Attempt.forFlink(Background.unchecked(exception))
            : opened.failure(exception);
    context.runInCoordinatorThread(
        () -> {
          throw failure;
        });
  }

  @Override
  public void close() {
    thread.close();
    Attempt opened = attempt;
    if (opened != null) {
      opened.close();
    }
  }
}
