package io.millrace.ops.status;

import io.millrace.ops.console.Formats;
import io.millrace.runtime.config.Pipeline.Side;
import io.millrace.runtime.config.Selection;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.control.Position;
import io.millrace.runtime.control.Report;
import io.millrace.runtime.control.Reports;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.metrics.Metric;
import io.millrace.schemas.names.Namespace;
import java.time.Clock;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** What the jobs have noted on the control topic, at one moment. Maps are as in {@link Entries}. */
record ControlSnapshot(
    long nowMillis,
    Map<String, Report> reports,
    Map<String, Entries.Failure> failures,
    Map<String, TopicEntry> topics,
    Map<String, String> gaps,
    Optional<Position> position,
    Selection loaded) {

  static ControlSnapshot read(ControlTopic control, Clock clock) {
    control.refresh();
    return new ControlSnapshot(
        clock.millis(),
        Reports.of(control, ""),
        control.all(Entries.FAILURES),
        control.all(Entries.TOPICS),
        control.all(Entries.GAPS),
        control.get(Entries.POSITION, Position.NAME),
        control.topics().selectionOf(Side.LOAD));
  }

  /** The topics of the collections that capture last selected. Those of others stay in Kafka. */
  List<TopicEntry> selectedTopics() {
    Optional<Selection> selection = position.map(Position::selection);
    return topics.values().stream()
        .filter(topic -> selection.map(it -> it.includes(topic.namespace())).orElse(true))
        .toList();
  }

  /** By role and subtask, as in {@code writer/0}. */
  Map<String, Report> reportsOf(Side job) {
    String prefix = job.label() + "/";
    Map<String, Report> parts = new TreeMap<>();
    reports.forEach(
        (name, report) -> {
          if (name.startsWith(prefix)) {
            parts.put(name.substring(prefix.length()), report);
          }
        });
    return parts;
  }

  /** A clock that runs ahead must not keep a dead job's report alive. */
  boolean isLive(Report report) {
    return report.liveAt(nowMillis) && report.atMillis() - nowMillis < Report.STALE_MILLIS;
  }

  /** What the running parts of both jobs say of a collection, or of {@link Report#JOB}. */
  Stream<Report.Section> sections(Object collection) {
    return reports.values().stream()
        .filter(this::isLive)
        .map(report -> report.collections().get(collection.toString()))
        .filter(Objects::nonNull);
  }

  LongStream metrics(Object collection, Metric metric) {
    return sections(collection)
        .map(section -> section.figures().get(metric.key()))
        .filter(Objects::nonNull)
        .mapToLong(Long::longValue);
  }

  boolean isResyncing(Namespace collection) {
    return metrics(collection, Metric.RESYNCING).sum() > 0
        || position.filter(it -> it.resyncs().containsKey(collection.toString())).isPresent();
  }

  String since(long atMillis) {
    return Formats.time(Math.max(0, nowMillis - atMillis));
  }
}
