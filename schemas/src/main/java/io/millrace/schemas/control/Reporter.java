package io.millrace.schemas.control;

import io.millrace.schemas.Background;
import io.millrace.schemas.Patience;
import io.millrace.schemas.Restart;
import io.millrace.schemas.pipeline.Pipeline;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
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

/** Keeps the figures of one part of a job, for its metrics and for {@code millrace status}. */
public final class Reporter implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Reporter.class);
  private static final long PERIOD_MILLIS = 1000;

  /** Field names can be data, so only this many are counted by name. */
  private static final int MAX_MISFIT_FIELDS = 50;

  private static final int MAX_FIELD_LENGTH = 200;
  private static final String OTHER_FIELDS = "(other fields)";

  /** Which part of which job reports. */
  public record Part(Pipeline.Side job, String role, int subtask, int parallelism) {
    public static String name(Pipeline.Side job) {
      return job.name().toLowerCase(Locale.ROOT);
    }

    public String name() {
      return name(job) + "/" + role + "/" + subtask;
    }
  }

  /** Makes a figure a metric. The collection is {@link Report#JOB} for the whole job's. */
  public interface Metrics {
    Metrics NONE = (collection, metric, value) -> {};

    void register(String collection, String metric, LongSupplier value);
  }

  private final ControlTopic control;
  private final Patience patience;
  private final Part part;
  private final Metrics metrics;
  private final Map<String, Figures> collections = new ConcurrentHashMap<>();
  private final List<Supplier<Optional<String>>> otherProblems = new CopyOnWriteArrayList<>();
  private volatile Optional<Background> publisher = Optional.empty();

  public Reporter(ControlTopic control, Patience patience, Part part, Metrics metrics) {
    this.control = control;
    this.patience = patience;
    this.part = part;
    this.metrics = metrics;
    of(Report.JOB).gauge(Figure.STUCK, () -> problem().isPresent() ? 1 : 0);
  }

  /** Starts to publish. Until then the figures are only metrics. */
  public void start() {
    publisher =
        Optional.of(
            new Background(
                "report",
                PERIOD_MILLIS,
                () -> offer(Entries.REPORTS, part.name(), report(false)),
                failure -> LOG.error("Reporting has stopped", failure)));
  }

  /** Adds a cause of being stuck, beside waiting for a server. */
  public void alsoStuckWhen(Supplier<Optional<String>> problem) {
    otherProblems.add(problem);
  }

  public Figures of(Object collection) {
    return collections.computeIfAbsent(collection.toString(), Figures::new);
  }

  /** Records why the job is about to fail, so that a restart loop does not look healthy. */
  public RuntimeException failing(Throwable failure) {
    if (publisher.isPresent()
        && !(failure instanceof Restart || failure instanceof CancellationException)) {
      failed(Patience.describe(failure));
    }
    return Background.unchecked(failure);
  }

  /** Records a failure, which keeps {@code status} from being healthy for a while. */
  public void failed(String message) {
    offerBriefly(
        Entries.FAILURES,
        Part.name(part.job()),
        new Entries.Failure(System.currentTimeMillis(), message));
  }

  private Optional<String> problem() {
    return patience
        .problem()
        .or(() -> otherProblems.stream().flatMap(it -> it.get().stream()).findFirst());
  }

  private Report report(boolean stopped) {
    Map<String, Report.Section> sections = new HashMap<>();
    long now = System.currentTimeMillis();
    collections.forEach((name, figures) -> sections.put(name, figures.section()));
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

  /** Stops without a last word, for a part that another has replaced. */
  public void fallSilent() {
    publisher.ifPresent(Background::close);
    publisher = Optional.empty();
  }

  @Override
  public void close() {
    if (publisher.isPresent()) {
      fallSilent();
      offerBriefly(Entries.REPORTS, part.name(), report(true));
    }
  }

  /** The figures of one collection. */
  public final class Figures {
    private final String collection;
    private final Map<Figure, AtomicLong> numbers = new ConcurrentHashMap<>();
    private final Map<Figure, LongSupplier> gauges = new ConcurrentHashMap<>();
    private final Map<String, Long> misfits = new ConcurrentHashMap<>();
    private final Map<String, String> errors = new ConcurrentHashMap<>();

    private Figures(String collection) {
      this.collection = collection;
    }

    public AtomicLong number(Figure figure) {
      return numbers.computeIfAbsent(
          figure,
          unused -> {
            AtomicLong number = new AtomicLong();
            gauge(figure, number::get);
            return number;
          });
    }

    public void gauge(Figure figure, LongSupplier value) {
      if (gauges.putIfAbsent(figure, value) == null) {
        metrics.register(collection, figure.metric(), value);
      }
    }

    public void misfit(String field) {
      number(Figure.MISFITS).incrementAndGet();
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

    public void clear(String about) {
      errors.remove(about);
    }

    private Report.Section section() {
      Map<String, Long> figures = new HashMap<>();
      gauges.forEach((figure, value) -> figures.put(figure.metric(), value.getAsLong()));
      return new Report.Section(figures, Map.copyOf(misfits), Map.copyOf(errors));
    }
  }
}
