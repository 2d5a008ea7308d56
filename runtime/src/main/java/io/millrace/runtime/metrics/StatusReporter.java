package io.millrace.runtime.metrics;

import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.control.Report;
import io.millrace.runtime.control.Reports;
import io.millrace.runtime.retry.BackgroundLoop;
import io.millrace.runtime.retry.Failures;
import io.millrace.runtime.retry.RestartException;
import io.millrace.runtime.retry.Retrier;
import java.time.Clock;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps the metrics of one part of a job, for Flink and for {@code millrace status}. */
public final class StatusReporter implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(StatusReporter.class);
  private static final long PERIOD_MILLIS = 1000;

  /** Field names can be data, so only this many are counted by name. */
  private static final int MAX_MISFIT_FIELDS = 50;

  private static final int MAX_FIELD_LENGTH = 200;
  private static final String OTHER_FIELDS = "(other fields)";

  /** Which part of which job reports. */
  public record Part(Pipeline.Side job, String role, int subtask, int parallelism) {

    public String name() {
      return job.label() + "/" + role + "/" + subtask;
    }
  }

  /** What a metric is of, as a label and its value. */
  public record Scope(String label, String name) {
    public static final Scope JOB = collection(Report.JOB);

    public static Scope collection(Object name) {
      return new Scope("collection", name.toString());
    }

    public static Scope table(Object name) {
      return new Scope("table", name.toString());
    }
  }

  /** Shows a metric outside. */
  public interface GaugeRegistry {
    GaugeRegistry NONE = (scope, metric, value) -> {};

    void register(Scope scope, String metric, LongSupplier value);
  }

  private record Held(List<String> collections, String why) {}

  private final ControlTopic control;
  private final Retrier retrier;
  private final Part part;
  private final GaugeRegistry registry;
  private final Clock clock;
  private final Map<String, CollectionMetrics> collections = new ConcurrentHashMap<>();
  private final List<Supplier<Optional<String>>> otherProblems = new CopyOnWriteArrayList<>();
  private final Map<Scope, Held> held = new ConcurrentHashMap<>();
  private final String start = UUID.randomUUID().toString().substring(0, 8);
  private final SentSections sent = new SentSections();
  private volatile Optional<BackgroundLoop> publisher = Optional.empty();

  public StatusReporter(
      ControlTopic control, Retrier retrier, Part part, GaugeRegistry registry, Clock clock) {
    this.control = control;
    this.retrier = retrier;
    this.part = part;
    this.registry = registry;
    this.clock = clock;
    of(Report.JOB).gauge(Metric.STUCK, () -> problem().isPresent() ? 1 : 0);
  }

  /** Starts to publish. Until then only Flink has the metrics. */
  public void start() {
    publisher =
        Optional.of(
            new BackgroundLoop(
                "report",
                PERIOD_MILLIS,
                this::publish,
                failure -> LOG.error("Reporting has stopped", failure)));
  }

  /** Adds a cause of being stuck, beside waiting for a server. */
  public void alsoStuckWhen(Supplier<Optional<String>> problem) {
    otherProblems.add(problem);
  }

  public CollectionMetrics of(Object collection) {
    return collections.computeIfAbsent(collection.toString(), CollectionMetrics::new);
  }

  /** Shows a table or a collection as held, with the cause and the fix, until it is released. */
  public void hold(Scope scope, Collection<?> affected, String why) {
    Held now = new Held(affected.stream().map(Object::toString).toList(), why);
    if (held.put(scope, now) == null) {
      registry.register(scope, Metric.HELD.key(), () -> held.containsKey(scope) ? 1 : 0);
    }
    now.collections.forEach(collection -> of(collection).error(scope.toString(), why));
  }

  public void release(Scope scope) {
    Held was = held.remove(scope);
    if (was != null) {
      was.collections.forEach(collection -> of(collection).clear(scope.toString()));
      LOG.info("The {} {} goes on", scope.label, scope.name);
    }
  }

  /** Releases whatever is held and not among these. */
  public void releaseAllBut(Set<Scope> kept) {
    held.keySet().stream().filter(it -> !kept.contains(it)).forEach(this::release);
  }

  /** Records why the job is about to fail, so that a restart loop does not look healthy. */
  public RuntimeException failing(Throwable failure) {
    if (publisher.isPresent()
        && !(failure instanceof RestartException || failure instanceof CancellationException)) {
      failed(Failures.describe(failure));
    }
    return Failures.unchecked(failure);
  }

  /** Records a failure, which keeps {@code status} from being healthy for a while. */
  public void failed(String message) {
    offerBriefly(
        control.record(
            Entries.FAILURES, part.job().label(), new Entries.Failure(clock.millis(), message)));
  }

  private Optional<String> problem() {
    return retrier
        .problem()
        .or(() -> otherProblems.stream().flatMap(it -> it.get().stream()).findFirst())
        .or(() -> held.values().stream().map(Held::why).findFirst());
  }

  private void publish() {
    Map<String, Report.Section> sections = new HashMap<>();
    collections.forEach((name, metrics) -> sections.put(name, metrics.section()));
    sections.remove(Report.JOB);
    Map<String, Report.Section> due = sent.due(sections);
    List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
    due.forEach(
        (name, section) ->
            records.add(
                control.record(
                    Reports.SECTIONS,
                    part.name() + "/" + name,
                    new Reports.OfCollection(start, section))));
    records.add(report(false));
    if (offer(records)) {
      sent.wereSent(due);
    }
  }

  private ProducerRecord<byte[], byte[]> report(boolean stopped) {
    return control.record(
        Entries.REPORTS,
        part.name(),
        new Report(
            clock.millis(),
            part.parallelism(),
            stopped,
            problem().orElse(null),
            Map.of(Report.JOB, of(Report.JOB).section()),
            start));
  }

  private boolean offer(List<ProducerRecord<byte[], byte[]>> records) {
    try {
      return control.offer(records);
    } catch (ExecutionException | KafkaException | IllegalStateException e) {
      // Silence is the signal: status shows a part that does not report as not running.
      LOG.debug("A report was not sent", e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    return false;
  }

  private void offerBriefly(ProducerRecord<byte[], byte[]> record) {
    try {
      CompletableFuture.runAsync(() -> offer(List.of(record)), task -> new Thread(task).start())
          .get(1, TimeUnit.SECONDS);
    } catch (ExecutionException | TimeoutException e) {
      LOG.debug("A last report was not sent", e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Stops without a last report, for a part that another has replaced. */
  public void stopSilently() {
    publisher.ifPresent(BackgroundLoop::close);
    publisher = Optional.empty();
  }

  @Override
  public void close() {
    if (publisher.isPresent()) {
      stopSilently();
      offerBriefly(report(true));
    }
  }

  /** The metrics of one collection. */
  public final class CollectionMetrics {
    private final String collection;
    private final Map<Metric, AtomicLong> numbers = new ConcurrentHashMap<>();
    private final Map<Metric, LongSupplier> gauges = new ConcurrentHashMap<>();
    private final Map<String, Long> misfits = new ConcurrentHashMap<>();
    private final Map<String, String> errors = new ConcurrentHashMap<>();

    private final Map<String, List<String>> warnings = new ConcurrentHashMap<>();

    private CollectionMetrics(String collection) {
      this.collection = collection;
    }

    public AtomicLong number(Metric metric) {
      return numbers.computeIfAbsent(
          metric,
          unused -> {
            AtomicLong number = new AtomicLong();
            gauge(metric, number::get);
            return number;
          });
    }

    public void gauge(Metric metric, LongSupplier value) {
      gauge(metric, value, () -> Long.MIN_VALUE);
    }

    /** For a metric that is at least one of the whole job's, which a report has only once. */
    public void gauge(Metric metric, LongSupplier own, LongSupplier least) {
      if (gauges.putIfAbsent(metric, own) == null) {
        registry.register(
            Scope.collection(collection),
            metric.key(),
            () -> Math.max(own.getAsLong(), least.getAsLong()));
      }
    }

    public void misfit(String field) {
      number(Metric.MISFITS).incrementAndGet();
      boolean named =
          misfits.containsKey(field)
              || (misfits.size() < MAX_MISFIT_FIELDS && field.length() <= MAX_FIELD_LENGTH);
      misfits.merge(named ? field : OTHER_FIELDS, 1L, Long::sum);
    }

    /** Shows a message in status until it is cleared, and logs it the first time. */
    public void error(String about, String message) {
      if (errors.put(about, message) == null) {
        LOG.warn("{}: {}", collection, message);
      }
    }

    /** Shows in status what could change an answer, until the next call about the same. */
    public void warnings(String about, List<String> messages) {
      warnings.compute(about, (unused, earlier) -> messages.isEmpty() ? null : messages);
    }

    public void clear(String about) {
      errors.remove(about);
    }

    private Report.Section section() {
      Map<String, Long> metrics = new HashMap<>();
      gauges.forEach((metric, value) -> metrics.put(metric.key(), value.getAsLong()));
      return new Report.Section(
          metrics,
          Map.copyOf(misfits),
          Map.copyOf(errors),
          warnings.isEmpty() ? null : Map.copyOf(warnings));
    }
  }
}
