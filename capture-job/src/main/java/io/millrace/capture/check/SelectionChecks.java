package io.millrace.capture.check;

import static io.millrace.capture.check.MongoChecks.MONGODB;

import com.mongodb.MongoCommandException;
import com.mongodb.client.MongoClient;
import com.mongodb.client.model.Aggregates;
import io.millrace.capture.mask.Lineage;
import io.millrace.capture.mongo.CollectionInfo;
import io.millrace.runtime.check.Finding;
import io.millrace.runtime.config.NamePattern;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.Selection;
import io.millrace.runtime.config.Transform;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.kafka.KafkaClients;
import io.millrace.runtime.kafka.TopicNames;
import io.millrace.runtime.retry.Retrier;
import io.millrace.schemas.MillraceException;
import io.millrace.schemas.names.Namespace;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import org.bson.BsonDocument;

/** Whether the file's names, filters and rules meet collections that can be captured. */
final class SelectionChecks {
  private static final Set<Integer> BAD_VALUE_OR_SYNTAX = Set.of(2, 9, 14, 168);

  private final Pipeline pipeline;
  private final Selection selection;
  private final List<CollectionInfo> catalog;
  private final List<Namespace> captured;
  private final List<Finding> findings = new ArrayList<>();

  SelectionChecks(Pipeline pipeline, List<CollectionInfo> catalog) {
    this.pipeline = pipeline;
    this.selection = pipeline.source().selection();
    this.catalog = catalog;
    this.captured =
        catalog.stream()
            .filter(CollectionInfo::isCollection)
            .map(CollectionInfo::namespace)
            .toList();
  }

  List<Finding> run(MongoClient client) {
    if (!captured.isEmpty()) {
      findings.add(Finding.ok(MONGODB, captured.size() + " collection(s) to capture"));
      checkFilters(client, captured.get(0));
    }
    checkNames();
    catalog.forEach(this::checkType);
    checkRules();
    return findings;
  }

  private void checkNames() {
    List<Namespace> names = catalog.stream().map(CollectionInfo::namespace).toList();
    for (NamePattern database : selection.databases()) {
      if (names.stream().noneMatch(name -> database.matches(name.database()))) {
        matchesNothing("source.database", database);
      }
    }
    for (NamePattern collection : selection.collections()) {
      if (names.stream().noneMatch(name -> Selection.names(collection, name))) {
        matchesNothing("source.collection", collection);
      }
    }
  }

  private void matchesNothing(String key, NamePattern name) {
    findings.add(
        Finding.warning(
            MONGODB,
            "'%s' in %s matches no collection to capture. One that is created later is picked up."
                .formatted(name, key),
            name.isLiteral()
                ? "If it should exist, check its spelling and letter case."
                : "It is a regular expression over the whole name: write orders.* and not orders*."));
  }

  private void checkType(CollectionInfo entry) {
    switch (entry.type()) {
      case COLLECTION -> {}
      case VIEW -> noStream(entry.namespace(), "a view", "Capture the collections that it reads");
      case TIME_SERIES ->
          noStream(
              entry.namespace(),
              "a time-series collection",
              "Write the data to an ordinary collection");
    }
  }

  private void noStream(Namespace name, String type, String instead) {
    String problem = "%s is %s, which has no change stream".formatted(name, type);
    findings.add(
        selection.lists(name)
            ? Finding.failed(
                    MONGODB,
                    problem + ".",
                    instead + ", and remove this name from source.collection.")
                .asLocal()
            : Finding.warning(MONGODB, problem + ", so it is skipped.", instead + " instead."));
  }

  /** Only the server knows its operators. It parses the filter, and reads one document at most. */
  private void checkFilters(MongoClient client, Namespace any) {
    for (String filter : pipeline.source().snapshotFilters()) {
      try {
        client
            .getDatabase(any.database())
            .getCollection(any.collection(), BsonDocument.class)
            .aggregate(List.of(Aggregates.limit(1), Aggregates.match(BsonDocument.parse(filter))))
            .first();
      } catch (MongoCommandException e) {
        if (!BAD_VALUE_OR_SYNTAX.contains(e.getErrorCode())
            && !e.getErrorCodeName().startsWith("Location")) {
          throw e;
        }
        findings.add(
            Finding.failed(
                MONGODB,
                "The server refuses a snapshot filter: %s.".formatted(e.getErrorMessage()),
                "Correct source.initial.snapshotting.pipeline."));
      }
    }
  }

  /** A misspelt rule would let through what it was written to keep out. */
  private void checkRules() {
    List<NamePattern> idle =
        new ArrayList<>(pipeline.transforms().stream().map(Transform::source).distinct().toList());
    removeMatched(idle, captured);
    if (idle.isEmpty()) {
      return;
    }
    // A rule whose collection has since been renamed or dropped was not misspelt.
    try (ControlTopic control = ControlTopic.latest(pipeline, Retrier.upTo(Duration.ZERO))) {
      control.refresh();
      control.all(Lineage.ENTRIES).values().forEach(past -> removeMatched(idle, past.names()));
      removeMatched(idle, control.topics().all().keySet());
      removeMatched(
          idle,
          control.brokers().topicNames().stream()
              .flatMap(topic -> TopicNames.collectionOf(pipeline.name(), topic).stream())
              .toList());
    } catch (MillraceException e) {
      findings.add(
          Finding.unreachable(
              KafkaClients.SERVER,
              "Without it, a rule for %s cannot be told from a misspelt one."
                  .formatted(idle.get(0)),
              ""));
      return;
    }
    for (NamePattern rule : idle) {
      findings.add(
          Finding.failed(
              MONGODB,
              "The transform rule for %s matches no captured collection, so it protects nothing."
                  .formatted(rule),
              "Correct its source-table, which is database.collection, or create the collection."));
    }
  }

  private static void removeMatched(List<NamePattern> rules, Collection<Namespace> names) {
    rules.removeIf(rule -> names.stream().anyMatch(name -> rule.matches(name.toString())));
  }
}
