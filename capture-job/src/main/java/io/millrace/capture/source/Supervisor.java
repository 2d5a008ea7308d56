package io.millrace.capture.source;

import io.millrace.capture.audit.KafkaAudit;
import io.millrace.capture.audit.KafkaSnapshot;
import io.millrace.capture.audit.MongoAudit;
import io.millrace.capture.check.CaptureChecks;
import io.millrace.capture.lease.JobIdentity;
import io.millrace.capture.lease.Lease;
import io.millrace.capture.lease.Owner;
import io.millrace.capture.mask.Doubts;
import io.millrace.capture.mongo.Mongo;
import io.millrace.capture.topics.SchemaRegistrar;
import io.millrace.capture.topics.TypeMonitor;
import io.millrace.runtime.check.KafkaChecks;
import io.millrace.runtime.check.Preflight;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.flink.TaskResources;
import io.millrace.runtime.metrics.ProgressLogger;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.runtime.retry.BackgroundLoop;
import io.millrace.runtime.retry.Failures;
import io.millrace.runtime.retry.RestartException;
import io.millrace.runtime.retry.Retrier;
import io.millrace.runtime.retry.Threads;
import io.millrace.schemas.names.Namespace;
import java.io.IOException;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The enumerator's background thread. It starts the job up, and then looks out for a rival, and for
 * a server that has lost something. Its callbacks run in Flink's coordinator thread.
 */
final class Supervisor implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Supervisor.class);
  private static final long PERIOD_MILLIS = 1000;
  private static final long REGISTRY_PERIOD_MILLIS = 5000;
  private static final long MONGO_PERIOD_MILLIS = 2000;

  private final Pipeline pipeline;
  private final JobIdentity identity;
  private final SplitEnumeratorContext<?> context;
  private final BiConsumer<StatusReporter, Startup.Ready> onReady;
  private final Consumer<KafkaSnapshot> onAudit;
  private final BackgroundLoop thread;
  private volatile @Nullable TaskResources resources;
  private volatile Optional<String> problem = Optional.empty();

  Supervisor(
      Pipeline pipeline,
      JobIdentity identity,
      SplitEnumeratorContext<?> context,
      CaptureState saved,
      BiConsumer<StatusReporter, Startup.Ready> onReady,
      Consumer<KafkaSnapshot> onAudit) {
    this.pipeline = pipeline;
    this.identity = identity;
    this.context = context;
    this.onReady = onReady;
    this.onAudit = onAudit;
    int parallelism = context.currentParallelism();
    thread = new BackgroundLoop("supervisor", 0, () -> run(parallelism, saved), this::fail);
  }

  private void run(int parallelism, CaptureState saved) {
    // Checkpoints complete while the checks wait for a server, so nothing else would show it.
    TaskResources.showAsStuck(context.metricGroup());
    Preflight.await(() -> List.of(KafkaChecks.brokers(pipeline.kafka())));
    TaskResources task = TaskResources.open(pipeline, Lease.HOLDER, context.metricGroup());
    resources = task;
    ControlTopic control = task.control();
    StatusReporter reporter = task.reporter();
    reporter.alsoStuckWhen(() -> problem);
    // A restart of Flink's own goes on, whatever has become of the collections since.
    if (Owner.of(control.refresh())
        .filter(owner -> owner.submission().equals(identity.submission()))
        .isEmpty()) {
      problem = Optional.of("its checks have not passed yet");
      Preflight.await(() -> CaptureChecks.run(pipeline));
      problem = Optional.empty();
    }
    Lease lease = new Lease(pipeline.name(), control, reporter, task.clock());
    var schemas = new SchemaRegistrar(pipeline.kafka(), control, task.retrier(), task.clock());
    Startup.Ready ready;
    try (Mongo mongo = Mongo.open(pipeline.source(), task.retrier())) {
      ready =
          new Startup(pipeline, mongo, control, lease, schemas, reporter, task.clock())
              .run(identity, parallelism, saved);
    }
    showDoubts(control, reporter);
    context.runInCoordinatorThread(() -> onReady.accept(reporter, ready));

    var progress = new ProgressLogger(control, Pipeline.Side.CAPTURE, task.clock());
    var kafka = new KafkaAudit(pipeline.source().selection(), control, ready.state().kafka());
    // What waits for the registry or MongoDB has a thread of its own, and so hides nothing else.
    try (BackgroundLoop unusedRegistry =
            new BackgroundLoop(
                "registry-audit", REGISTRY_PERIOD_MILLIS, () -> audit(schemas), this::fail);
        MongoAudit mongo = new MongoAudit(pipeline.source(), control, ready.owner().run());
        BackgroundLoop unusedMongo =
            new BackgroundLoop("mongo-audit", MONGO_PERIOD_MILLIS, mongo::run, this::fail);
        BackgroundLoop unusedTypes =
            new BackgroundLoop(
                "types", 0, () -> monitorTypes(control, reporter, task.clock()), this::fail)) {
      while (true) {
        Threads.sleep(PERIOD_MILLIS);
        lease.require(ready.owner());
        control.requireNoRollback();
        progress.logIfDue();
        showDoubts(control, reporter);
        audit(kafka);
      }
    }
  }

  /** With a retrier of its own, since known schemas flow while this waits. */
  private void monitorTypes(ControlTopic control, StatusReporter reporter, Clock clock) {
    Retrier retrier = Retrier.endless();
    try (Mongo mongo = Mongo.open(pipeline.source(), retrier, Duration.ofMinutes(1))) {
      var types =
          new TypeMonitor(
              pipeline,
              mongo,
              control,
              new SchemaRegistrar(pipeline.kafka(), control, retrier, clock),
              reporter,
              clock);
      while (true) {
        Threads.sleep(PERIOD_MILLIS);
        types.run();
      }
    }
  }

  private void showDoubts(ControlTopic control, StatusReporter reporter) {
    Map<Namespace, String> waiting =
        Doubts.read(control, pipeline.transforms(), pipeline.source().selection()).explain();
    waiting.forEach((name, why) -> reporter.of(name).error("masking", why));
    problem = waiting.values().stream().findFirst();
  }

  private void audit(KafkaAudit kafka) {
    Optional<String> cause = kafka.run();
    if (cause.isPresent()) {
      throw new RestartException(cause.get());
    }
    KafkaSnapshot seen = kafka.snapshot();
    context.runInCoordinatorThread(() -> onAudit.accept(seen));
  }

  private static void audit(SchemaRegistrar schemas) {
    try {
      schemas.audit();
    } catch (IOException e) {
      // Known schemas flow without the registry. A writer that needs it says so.
      LOG.debug("The schema registry does not answer", e);
    } catch (InterruptedException e) {
      throw Failures.unchecked(e);
    }
  }

  private void fail(Throwable cause) {
    TaskResources.failJob(context, resources, cause);
  }

  @Override
  public void close() {
    thread.close();
    TaskResources opened = resources;
    if (opened != null) {
      opened.close();
    }
  }
}
