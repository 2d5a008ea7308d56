package io.millrace.load.check;

import io.millrace.load.Destination;
import io.millrace.load.Routing;
import io.millrace.schemas.Background;
import io.millrace.schemas.Finding;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.Namespace;
import io.millrace.schemas.Patience;
import io.millrace.schemas.control.ControlTopic;
import io.millrace.schemas.control.Entries;
import io.millrace.schemas.kafka.KafkaChecks;
import io.millrace.schemas.kafka.KafkaClients;
import io.millrace.schemas.kafka.TopicNames;
import io.millrace.schemas.pipeline.Pipeline;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;

/** Tests what load needs, and changes nothing. */
public final class LoadChecks {
  private static final Duration TIMEOUT = Duration.ofSeconds(10);

  private LoadChecks() {}

  /** Checks the servers, the routes' tables, and the tables of the topics that exist. */
  public static List<Finding> run(Pipeline pipeline) {
    return run(pipeline, List.of());
  }

  /** Also checks the tables of collections that have no topic yet. */
  public static List<Finding> run(Pipeline pipeline, Collection<Namespace> collections) {
    try {
      List<Finding> findings = check(pipeline, collections, false);
      findings.add(1, KafkaChecks.registry(pipeline.kafka()));
      return findings;
    } catch (InterruptedException e) {
      throw Background.unchecked(e);
    }
  }

  /** The checks that the job waits for. It takes schemas from the control topic. */
  public static List<Finding> withoutRegistry(Pipeline pipeline) {
    try {
      return check(pipeline, List.of(), true);
    } catch (InterruptedException e) {
      throw Background.unchecked(e);
    }
  }

  private static List<Finding> check(
      Pipeline pipeline, Collection<Namespace> expected, boolean forTheJob)
      throws InterruptedException {
    List<Finding> findings = new ArrayList<>(List.of(KafkaChecks.brokers(pipeline.kafka())));
    Set<Namespace> collections = new TreeSet<>(expected);
    if (findings.get(0).level() == Finding.Level.OK) {
      try (ControlTopic control = ControlTopic.latest(pipeline, Patience.upTo(TIMEOUT))) {
        control
            .refresh()
            .all(Entries.TOPICS)
            .values()
            .forEach(topic -> collections.add(topic.namespace()));
      } catch (MillraceException e) {
        findings.add(
            Finding.unreachable(
                KafkaClients.SERVER,
                "Cannot read %s: %s."
                    .formatted(
                        TopicNames.control(pipeline.name()),
                        Patience.describe(Objects.requireNonNullElse(e.getCause(), e))),
                "Check that this user may read the pipeline's topics."));
      }
    }
    Routing routing = new Routing(pipeline);
    Map<Destination, List<Namespace>> tables = routing.byTable(collections);
    routing.listed().forEach(table -> tables.putIfAbsent(table, List.of()));
    findings.addAll(ClickHouseChecks.run(pipeline, tables, TIMEOUT, forTheJob));
    return findings;
  }
}
