package io.millrace.ops.verify;

import com.mongodb.MongoException;
import com.mongodb.MongoServerException;
import io.millrace.capture.mongo.Mongo;
import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.column.Dates;
import io.millrace.load.route.Routing;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.Selection;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.TopicCatalog;
import io.millrace.runtime.retry.Failures;
import io.millrace.runtime.retry.Retrier;
import io.millrace.runtime.retry.UnavailableException;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.names.Namespace;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Compares a pipeline's tables with its collections. */
public final class Verify {
  private static final Duration RETRY_LIMIT = Duration.ofSeconds(15);

  /** A scan under a filter may read for a long time before it has anything to say. */
  private static final Duration SILENCE = Duration.ofMinutes(10);

  private final Pipeline pipeline;
  private final Retrier retrier;
  private final Mongo mongo;
  private final TopicCatalog topics;
  private final Function<Pairing, Comparison> comparisons;

  private Verify(
      Pipeline pipeline,
      Retrier retrier,
      Mongo mongo,
      TopicCatalog topics,
      Function<Pairing, Comparison> comparisons) {
    this.pipeline = pipeline;
    this.retrier = retrier;
    this.mongo = mongo;
    this.topics = topics;
    this.comparisons = comparisons;
  }

  /**
   * Changes nothing, unless it is to repair.
   *
   * @param only empty for every collection
   */
  public static Verdict run(
      Pipeline pipeline, Collection<Namespace> only, boolean repair, Consumer<String> progress) {
    ExecutorService workers = Executors.newFixedThreadPool(ComparisonPass.WORKERS);
    try (Retrier retrier = Retrier.upTo(RETRY_LIMIT);
        Mongo mongo = Mongo.open(pipeline.source(), retrier, SILENCE);
        ClickHouse clickHouse = new ClickHouse(pipeline.sink(), retrier, SILENCE);
        ControlTopic control = ControlTopic.latest(pipeline, retrier);
        CatchUp catchUp = new CatchUp(pipeline, control, progress)) {
      Dates dates = Dates.of(clickHouse, pipeline.job().zone());
      SideReader sides = new SideReader(pipeline, mongo, control.refresh(), clickHouse, dates);
      return new Verify(
              pipeline,
              retrier,
              mongo,
              control.topics(),
              pairing -> new Comparison(pairing, sides, mongo, catchUp, workers, progress))
          .run(only, repair ? new Repair(pipeline, mongo, clickHouse, catchUp, progress) : null);
    } finally {
      workers.shutdownNow();
    }
  }

  private Verdict run(Collection<Namespace> only, @Nullable Repair repair) {
    Map<Pairing, TableVerdict> verdicts = new LinkedHashMap<>();
    pairings(only).forEach(pairing -> verdicts.put(pairing, compare(pairing)));
    long atFirst = Verdict.differences(List.copyOf(verdicts.values()));
    if (repair != null) {
      // Kafka is the cheaper source, and only what it lacks too needs MongoDB.

      repair.fromKafka(wrong(verdicts)).forEach(pairing -> verdicts.put(pairing, compare(pairing)));
      repair
          .fromMongoDb(wrong(verdicts))
          .forEach(pairing -> verdicts.put(pairing, compare(pairing)));
    }
    return Verdict.of(List.copyOf(verdicts.values()), atFirst);
  }

  private List<Pairing> pairings(Collection<Namespace> only) {
    Selection selection = pipeline.source().selection();
    // A dropped collection still has a topic, and its table should now be empty.
    SortedSet<Namespace> known = new TreeSet<>();
    known.addAll(topics.all().keySet());
    mongo.collections(selection).forEach(entry -> known.add(entry.namespace()));
    for (Namespace name : only) {
      if (!known.contains(name) || !selection.includes(name)) {
        throw new MillraceException(
            "%s does not capture %s. `millrace check` lists its collections."
                .formatted(pipeline.name(), name));
      }
    }
    List<Pairing> pairings = new ArrayList<>();
    new Routing(pipeline)
        .byTable(known)
        .forEach(
            (table, everFed) -> {
              List<Namespace> chosen =
                  everFed.stream()
                      .filter(only.isEmpty() ? selection::includes : only::contains)
                      .toList();
              chosen.forEach(
                  name ->
                      pairings.add(new Pairing(name, table, everFed, name.equals(chosen.get(0)))));
            });
    return pairings;
  }

  /** A comparison that a server breaks off starts again, unless it had run for long. */
  private TableVerdict compare(Pairing pairing) {
    return retrier.call(
        "the comparison of " + pairing.collection(),
        () -> {
          try {
            return comparisons.apply(pairing).run();
          } catch (MongoException e) {
            // The server's own message can quote a document.
            throw new UnavailableException(
                "MongoDB: "
                    + (e instanceof MongoServerException
                        ? "error " + e.getCode()
                        : Failures.describe(e)));
          }
        });
  }

  private static List<Pairing> wrong(Map<Pairing, TableVerdict> verdicts) {
    return verdicts.entrySet().stream()
        .filter(entry -> entry.getValue().differences() > 0)
        .map(Map.Entry::getKey)
        .toList();
  }
}
