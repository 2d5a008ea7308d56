package io.millrace.load.check;

import io.millrace.load.route.Destination;
import io.millrace.load.route.Routing;
import io.millrace.runtime.check.Finding;
import io.millrace.runtime.check.KafkaChecks;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.kafka.KafkaClients;
import io.millrace.runtime.kafka.TopicNames;
import io.millrace.runtime.retry.Failures;
import io.millrace.runtime.retry.Retrier;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.names.Namespace;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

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
    List<Finding> findings = check(pipeline, collections);
    findings.add(1, KafkaChecks.registry(pipeline.kafka()));
    return findings;
  }

  /** The checks that the job waits for. It judges each table when it comes to it. */
  public static List<Finding> ofServers(Pipeline pipeline) {
    return Stream.concat(
            Stream.of(KafkaChecks.brokers(pipeline.kafka())),
            ClickHouseChecks.run(pipeline, Map.of(), TIMEOUT).stream())
        .toList();
  }

  private static List<Finding> check(Pipeline pipeline, Collection<Namespace> expected) {
    List<Finding> findings = new ArrayList<>(List.of(KafkaChecks.brokers(pipeline.kafka())));
    Set<Namespace> collections = new TreeSet<>(expected);
    if (findings.get(0).level() == Finding.Level.OK) {
      try (ControlTopic control = ControlTopic.latest(pipeline, Retrier.upTo(TIMEOUT))) {
        control
            .refresh()
            .topics()
            .selected(control.topics().fedBy(pipeline))
            .forEach(topic -> collections.add(topic.namespace()));
      } catch (MillraceException e) {
        findings.add(
            Finding.unreachable(
                KafkaClients.SERVER,
                "Cannot read %s: %s."
                    .formatted(
                        TopicNames.control(pipeline.name()),
                        Failures.describe(Objects.requireNonNullElse(e.getCause(), e))),
                "Check that this user may read the pipeline's topics."));
      }
    }
    Routing routing = new Routing(pipeline);
    Map<Destination, List<Namespace>> tables = routing.byTable(collections);
    routing.listed().forEach(table -> tables.putIfAbsent(table, List.of()));
    findings.addAll(ClickHouseChecks.run(pipeline, tables, TIMEOUT));
    return findings;
  }
}
