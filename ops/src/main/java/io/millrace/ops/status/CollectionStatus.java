package io.millrace.ops.status;

import io.millrace.ops.console.Formats;
import io.millrace.runtime.control.Report;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.metrics.Metric;
import io.millrace.schemas.names.Namespace;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How one collection is doing. Counts start at each restart; a metric that no running job gives is
 * absent.
 *
 * @param documentsRead by snapshots and resyncs
 * @param changes inserts, updates and deletes from the stream
 * @param misfits by field
 */
public record CollectionStatus(
    String collection,
    String topic,
    Phase phase,
    long documentsRead,
    @Nullable Long documentsEstimated,
    long changes,
    @Nullable Long captureLagMs,
    @Nullable Long loadLagMs,
    Map<String, Long> misfits,
    List<String> errors,
    List<String> warnings) {

  /** What capture does with the collection. */
  public enum Phase {
    SNAPSHOT,
    STREAMING,
    RESYNC;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  static CollectionStatus of(TopicEntry topic, ControlSnapshot control) {
    Namespace name = topic.namespace();
    Map<String, Long> misfits = new TreeMap<>();
    control
        .sections(name)
        .forEach(part -> part.misfits().forEach((f, n) -> misfits.merge(f, n, Long::sum)));
    return new CollectionStatus(
        name.toString(),
        topic.topic(),
        phase(topic, control),
        control.metrics(name, Metric.READS).sum(),
        boxed(control.metrics(name, Metric.ESTIMATED_DOCUMENTS).max()),
        control.metrics(name, Metric.CREATES).sum()
            + control.metrics(name, Metric.UPDATES).sum()
            + control.metrics(name, Metric.DELETES).sum(),
        captureLag(name, control),
        boxed(control.metrics(name, Metric.LOAD_LAG).max()),
        misfits,
        errors(name, control),
        warnings(name, control));
  }

  private static List<String> warnings(Namespace name, ControlSnapshot control) {
    Stream<String> unloaded =
        control.loaded().includes(name)
            ? Stream.empty()
            : Stream.of(
                "Load's file does not select it, so it reaches no table. If it should, restart load with a file that does.");
    return Stream.concat(
            unloaded,
            control
                .sections(name)
                .flatMap(part -> Stream.ofNullable(part.warnings()))
                .flatMap(all -> all.values().stream())
                .flatMap(List::stream))
        .toList();
  }

  /** The stream's own lag is told once, for all the collections that it follows. */
  private static @Nullable Long captureLag(Namespace name, ControlSnapshot control) {
    OptionalLong own = control.metrics(name, Metric.CAPTURE_LAG).max();
    return own.isEmpty()
        ? null
        : control.metrics(Report.JOB, Metric.CAPTURE_LAG).reduce(own.getAsLong(), Math::max);
  }

  private static Phase phase(TopicEntry topic, ControlSnapshot control) {
    Namespace name = topic.namespace();
    if (control.isResyncing(name)) {
      return Phase.RESYNC;
    }
    // The stream starts once every collection's chunks are read, and only it has a position.
    boolean streams =
        control.position().isPresent() || control.metrics(name, Metric.CAPTURE_LAG).count() > 0;
    return streams && control.metrics(name, Metric.CHUNKS_LEFT).sum() == 0
        ? Phase.STREAMING
        : Phase.SNAPSHOT;
  }

  private static List<String> errors(Namespace name, ControlSnapshot control) {
    List<String> errors = new ArrayList<>();
    control
        .sections(name)
        .flatMap(part -> part.errors().values().stream())
        .distinct()
        .forEach(errors::add);
    String gap = control.gaps().get(name.toString());
    if (gap != null && !errors.contains(gap)) {
      errors.add(gap);
    }
    long deadLetters = control.metrics(name, Metric.DEAD_LETTERS).sum();
    if (deadLetters > 0) {
      errors.add(
          Formats.count(deadLetters)
              + " record(s) that are not Millrace's went to the dead-letter topic.");
    }
    return errors;
  }

  private static @Nullable Long boxed(OptionalLong metric) {
    return metric.isPresent() ? metric.getAsLong() : null;
  }
}
