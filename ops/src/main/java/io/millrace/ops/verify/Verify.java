package io.millrace.ops.verify;

import com.mongodb.MongoException;
import com.mongodb.MongoServerException;
import io.millrace.capture.mongo.Mongo;
import io.millrace.load.Routing;
import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.load.column.Dates;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.Patience;
import io.millrace.schemas.control.ControlTopic;
import io.millrace.schemas.control.Entries;
import io.millrace.schemas.pipeline.Pipeline;
import io.millrace.schemas.pipeline.Selection;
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

/** Compares a pipeline's tables with its collections. */
public final class Verify {
  private static final Duration PATIENCE = Duration.ofSeconds(15);

  /** A scan under a filter may read for a long time before it has anything to say. */
  private static final Duration SILENCE = Duration.ofMinutes(10);

  private final Servers servers;

  private Verify(Servers servers) {
    this.servers = servers;
  }

  /**
   * Changes nothing, unless it is to repair.
   *
   * @param only empty for every collection
   */
  public static Verdict run(
      Pipeline pipeline, Collection<Namespace> only, boolean repair, Consumer<String> progress) {
    ExecutorService workers = Executors.newFixedThreadPool(Pass.WORKERS);
    try (Patience patience = Patience.upTo(PATIENCE);
        Mongo mongo = Mongo.open(pipeline.source(), patience, SILENCE);
        ClickHouse clickHouse = new ClickHouse(pipeline.sink(), SILENCE);
        ControlTopic control = ControlTopic.latest(pipeline, patience);
        CatchUp catchUp = new CatchUp(pipeline, control, progress)) {
      Dates dates =
          patience.call(ClickHouse.SERVER, () -> Dates.of(clickHouse, pipeline.job().zone()));
      control.refresh();
      Servers servers =
          new Servers(
              pipeline, patience, mongo, control, clickHouse, dates, catchUp, workers, progress);
      return new Verify(servers).run(only, repair);
    } finally {
      workers.shutdownNow();
    }
  }

  private Verdict run(Collection<Namespace> only, boolean repair) {
    Map<Feed, TableVerdict> verdicts = new LinkedHashMap<>();
    feeds(only).forEach(feed -> verdicts.put(feed, compare(feed)));
    long atFirst = Verdict.differences(List.copyOf(verdicts.values()));
    if (repair) {
      // Kafka is the cheaper source, and only what it lacks too needs MongoDB.
      Repair mend = new Repair(servers);
      mend.fromKafka(wrong(verdicts)).forEach(feed -> verdicts.put(feed, compare(feed)));
      mend.fromMongoDb(wrong(verdicts)).forEach(feed -> verdicts.put(feed, compare(feed)));
    }
    return Verdict.of(List.copyOf(verdicts.values()), atFirst);
  }

  private List<Feed> feeds(Collection<Namespace> only) {
    Selection selection = servers.pipeline().source().selection();
    // A dropped collection still has a topic, and its table should now be empty.
    SortedSet<Namespace> known = new TreeSet<>();
    servers.control().all(Entries.TOPICS).values().forEach(topic -> known.add(topic.namespace()));
    servers.mongo().collections(selection).forEach(entry -> known.add(entry.namespace()));
    for (Namespace name : only) {
      if (!known.contains(name) || !selection.includes(name)) {
        throw new MillraceException(
            "%s does not capture %s. `millrace check` lists its collections."
                .formatted(servers.pipeline().name(), name));
      }
    }
    List<Feed> feeds = new ArrayList<>();
    new Routing(servers.pipeline())
        .byTable(known)
        .forEach(
            (table, everFed) -> {
              List<Namespace> chosen =
                  everFed.stream()
                      .filter(only.isEmpty() ? selection::includes : only::contains)
                      .toList();
              chosen.forEach(
                  name -> feeds.add(new Feed(name, table, everFed, name.equals(chosen.get(0)))));
            });
    return feeds;
  }

  /** A comparison that a server breaks off starts again, unless it had run for long. */
  private TableVerdict compare(Feed feed) {
    return servers
        .patience()
        .call(
            "the comparison of " + feed.collection(),
            () -> {
              try {
                return new Comparison(servers, feed).run();
              } catch (MongoException e) {
                // The server's own message can quote a document.
                throw new IllegalStateException(
                    "MongoDB: "
                        + (e instanceof MongoServerException
                            ? "error " + e.getCode()
                            : Patience.describe(e)));
              }
            });
  }

  private static List<Feed> wrong(Map<Feed, TableVerdict> verdicts) {
    return verdicts.entrySet().stream()
        .filter(entry -> entry.getValue().differences() > 0)
        .map(Map.Entry::getKey)
        .toList();
  }
}
