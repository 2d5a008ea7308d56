package io.millrace.capture.source;

import static java.util.stream.Collectors.toSet;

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
import io.millrace.capture.topics.SegmentRoller;
import io.millrace.capture.topics.TypeMonitor;
import io.millrace.runtime.check.KafkaChecks;
import io.millrace.runtime.check.Preflight;
import io.millrace.runtime.config.KafkaSettings;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.flink.TaskResources;
import io.millrace.runtime.metrics.ProgressLogger;
import io.millrace.runtime.metrics.StatusReporter;
import io.millrace.runtime.registry.Registry;
import io.millrace.runtime.registry.Subjects;
import io.millrace.runtime.retry.BackgroundLoop;
import io.millrace.runtime.retry.Failures;
import io.millrace.runtime.retry.LoginRefusedException;
import io.millrace.runtime.retry.RestartException;
import io.millrace.runtime.retry.Retrier;
import io.millrace.runtime.retry.Threads;
import io.millrace.runtime.retry.Timer;
import io.millrace.schemas.names.Namespace;
import java.io.IOException;
import java.time.Clock;
import java.time.Duration;
import java.util.HashMap;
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
    Preflight.awaitOnce(
        identity.submission(), () -> List.of(KafkaChecks.brokers(pipeline.kafka())));
    TaskResources task = TaskResources.open(pipeline, Lease.HOLDER, context.metricGroup());
    resources = task;
    ControlTopic control = task.control();
    StatusReporter reporter = task.reporter();
    reporter.alsoStuckWhen(() -> problem);
    // A restart of Flink's own goes on, whatever has become of the collections since.
    Optional<Owner> earlier = Owner.of(control.refresh());
    if (earlier.filter(owner -> owner.submission().equals(identity.submission())).isEmpty()) {
      problem = Optional.of("its checks have not passed yet");
      // What has become of one collection since the pipeline first ran does not stop the others.
      Preflight.await(
          () ->
              CaptureChecks.run(pipeline).stream()
                  .map(it -> earlier.isPresent() ? it.tolerated() : it)
                  .toList());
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
    showHolds(control, reporter);
    context.runInCoordinatorThread(() -> onReady.accept(reporter, ready));

    var progress = new ProgressLogger(control, Pipeline.Side.CAPTURE, task.clock());
    var kafka = new KafkaAudit(pipeline.source().selection(), control, ready.state().kafka());
    var roller =
        new SegmentRoller(
            pipeline,
            control,
            new Subjects(control, new Registry(pipeline.kafka()), task.retrier()),
            task.clock());
    Timer audited = Timer.start(Duration.ofMillis(PERIOD_MILLIS));
    // What waits for the registry or MongoDB has a thread of its own, and so hides nothing else.
    try (BackgroundLoop unusedRegistry =
            new BackgroundLoop(
                "registry-audit", REGISTRY_PERIOD_MILLIS, () -> audit(schemas), this::fail);
        MongoAudit mongo = new MongoAudit(pipeline.source(), control, ready.owner());
        BackgroundLoop unusedMongo =
            new BackgroundLoop("mongo-audit", MONGO_PERIOD_MILLIS, mongo::run, this::fail);
        BackgroundLoop unusedRoller =
            pipeline.kafka().delivery() == KafkaSettings.Delivery.EXACTLY_ONCE
                ? new BackgroundLoop("roll", 0, roller::run, this::fail)
                : null;
        BackgroundLoop unusedTypes =
            new BackgroundLoop(
                "types", 0, () -> monitorTypes(control, reporter, task.clock()), this::fail)) {
      while (true) {
        Threads.sleep(PERIOD_MILLIS);
        lease.require(ready.owner());
        control.requireNoRollback();
        progress.logIfDue();
        showHolds(control, reporter);
        if (audited.isExpiredFor(kafka.snapshot().ends().size())) {
          audited.reset();
          audit(kafka);
        }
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
        types.run();
        Threads.sleep(
            Timer.pace(
                    Duration.ofMillis(PERIOD_MILLIS), (int) control.values(Entries.TOPICS).count())
                .toMillis());
      }
    }
  }

  private void showHolds(ControlTopic control, StatusReporter reporter) {
    Map<Namespace, String> held =
        new HashMap<>(
            Doubts.read(control, pipeline.transforms(), pipeline.source().selection()).explain());
    control
        .all(Entries.HOLDS)
        .forEach(
            (name, hold) ->
                held.putIfAbsent(
                    Namespace.parse(name),
                    name + " is held, and gets a resync once this is mended. " + hold.reason()));
    held.forEach(
        (name, why) -> reporter.hold(StatusReporter.Scope.collection(name), List.of(name), why));
    reporter.releaseAllBut(
        held.keySet().stream().map(StatusReporter.Scope::collection).collect(toSet()));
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
    } catch (IOException | LoginRefusedException e) {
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
