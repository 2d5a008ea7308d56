package io.millrace.runtime.metrics;

import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.control.Report;
import io.millrace.runtime.retry.BackgroundLoop;
import io.millrace.runtime.retry.Failures;
import io.millrace.runtime.retry.RestartException;
import io.millrace.runtime.retry.Retrier;
import java.time.Clock;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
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

  /** Shows a metric outside. The collection is {@link Report#JOB} for the whole job's. */
  public interface GaugeRegistry {
    GaugeRegistry NONE = (collection, metric, value) -> {};

    void register(String collection, String metric, LongSupplier value);
  }

  private final ControlTopic control;
  private final Retrier retrier;
  private final Part part;
  private final GaugeRegistry registry;
  private final Clock clock;
  private final Map<String, CollectionMetrics> collections = new ConcurrentHashMap<>();
  private final List<Supplier<Optional<String>>> otherProblems = new CopyOnWriteArrayList<>();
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
                () -> offer(Entries.REPORTS, part.name(), report(false)),
                failure -> LOG.error("Reporting has stopped", failure)));
  }

  /** Adds a cause of being stuck, beside waiting for a server. */
  public void alsoStuckWhen(Supplier<Optional<String>> problem) {
    otherProblems.add(problem);
  }

  public CollectionMetrics of(Object collection) {
    return collections.computeIfAbsent(collection.toString(), CollectionMetrics::new);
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
        Entries.FAILURES, part.job().label(), new Entries.Failure(clock.millis(), message));
  }

  private Optional<String> problem() {
    return retrier
        .problem()
        .or(() -> otherProblems.stream().flatMap(it -> it.get().stream()).findFirst());
  }

  private Report report(boolean stopped) {
    Map<String, Report.Section> sections = new HashMap<>();
    long now = clock.millis();
    collections.forEach((name, metrics) -> sections.put(name, metrics.section()));
    return new Report(now, part.parallelism(), stopped, problem().orElse(null), sections);
  }

  private <T> void offer(Entries<T> entries, String name, T value) {
    try {
      control.offer(entries, name, value);
    } catch (ExecutionException | KafkaException | IllegalStateException e) {
      // Silence is the signal: status shows a part that does not report as not running.
      LOG.debug("A report was not sent", e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private <T> void offerBriefly(Entries<T> entries, String name, T value) {
    try {
      CompletableFuture.runAsync(
              () -> offer(entries, name, value), task -> new Thread(task).start())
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
      offerBriefly(Entries.REPORTS, part.name(), report(true));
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
      if (gauges.putIfAbsent(metric, value) == null) {
        registry.register(collection, metric.key(), value);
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
