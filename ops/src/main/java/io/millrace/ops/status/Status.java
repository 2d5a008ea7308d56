package io.millrace.ops.status;

import static java.util.stream.Collectors.joining;

import io.millrace.ops.console.Formats;
import io.millrace.runtime.check.Finding;
import io.millrace.runtime.check.KafkaChecks;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.config.Pipeline.Side;
import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Report;
import io.millrace.runtime.metrics.Metric;
import io.millrace.runtime.retry.Failures;
import io.millrace.runtime.retry.Retrier;
import io.millrace.schemas.MillraceException;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** How a pipeline is doing, by its control topic alone. */
public record Status(
    boolean healthy,
    Stage capture,
    Stage load,
    @Nullable Long oplogHeadroomSeconds,
    List<CollectionStatus> collections) {

  /** Never throws for a Kafka that is down: that is a status too. */
  public static Status read(Pipeline pipeline) {
    Finding kafka = KafkaChecks.brokers(pipeline.kafka());
    if (kafka.level() != Finding.Level.OK) {
      return withoutKafka(kafka.message() + " " + kafka.fix());
    }
    try (ControlTopic control =
        ControlTopic.latest(pipeline, Retrier.upTo(Duration.ofSeconds(3)))) {
      return read(control);
    } catch (MillraceException e) {
      return withoutKafka(Failures.describe(e));
    }
  }

  /** Refreshes the view first. */
  public static Status read(ControlTopic control) {
    return of(ControlSnapshot.read(control, Clock.systemUTC()));
  }

  static Status of(ControlSnapshot control) {
    Stage capture = Stage.of(Side.CAPTURE, control);
    Stage load = Stage.of(Side.LOAD, control);
    return new Status(
        capture.state() == Stage.State.RUNNING && load.state() == Stage.State.RUNNING,
        capture,
        load,
        control.metrics(Report.JOB, Metric.OPLOG_HEADROOM).boxed().findFirst().orElse(null),
        control.selectedTopics().stream()
            .map(topic -> CollectionStatus.of(topic, control))
            .toList());
  }

  private static Status withoutKafka(String why) {
    Stage stage = new Stage(Stage.State.STUCK, "cannot read its reports from Kafka: " + why);
    return new Status(false, stage, stage, null, List.of());
  }

  public String text() {
    StringBuilder text = new StringBuilder();
    text.append(line("Capture", capture)).append(line("Load", load));
    if (oplogHeadroomSeconds != null) {
      text.append("Oplog    %s of headroom\n".formatted(Formats.time(oplogHeadroomSeconds * 1000)));
    }
    if (!collections.isEmpty()) {
      text.append('\n').append(table());
    }
    for (CollectionStatus one : collections) {
      if (!one.misfits().isEmpty()) {
        text.append("\n%s: misfits in %s".formatted(one.collection(), misfits(one)));
      }
      Stream.concat(one.warnings().stream(), one.errors().stream())
          .forEach(error -> text.append("\n%s: %s".formatted(one.collection(), error)));
    }
    return text.toString().stripTrailing() + (healthy ? "\n\nHealthy." : "\n\nNot healthy.");
  }

  private String table() {
    boolean stopped = capture.state() == Stage.State.STOPPED;
    List<List<String>> rows = new ArrayList<>();
    rows.add(List.of("collection", "phase", "read", "changes", "capture lag", "load lag"));
    for (CollectionStatus one : collections) {
      Long estimate =
          one.phase() == CollectionStatus.Phase.SNAPSHOT ? one.documentsEstimated() : null;
      String read =
          Formats.count(one.documentsRead())
              + (estimate == null ? "" : " of about " + Formats.count(estimate));
      rows.add(
          List.of(
              one.collection(),
              stopped ? "-" : one.phase().toString(),
              stopped ? "-" : read,
              stopped ? "-" : Formats.count(one.changes()),
              lag(one.captureLagMs()),
              lag(one.loadLagMs())));
    }
    return Formats.table(rows);
  }

  private static String misfits(CollectionStatus one) {
    return one.misfits().entrySet().stream()
        .map(field -> "%s (%s)".formatted(field.getKey(), Formats.count(field.getValue())))
        .collect(joining(", "));
  }

  private static String line(String job, Stage stage) {
    return "%-8s %s%s\n"
        .formatted(job, stage.state(), stage.problem() == null ? "" : ": " + stage.problem());
  }

  private static String lag(@Nullable Long millis) {
    return millis == null ? "-" : Formats.time(millis);
  }
}
