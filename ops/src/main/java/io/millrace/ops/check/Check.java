package io.millrace.ops.check;

import io.millrace.capture.check.CaptureChecks;
import io.millrace.load.check.LoadChecks;
import io.millrace.load.clickhouse.ClickHouse;
import io.millrace.runtime.check.Finding;
import io.millrace.runtime.check.KafkaChecks;
import io.millrace.runtime.config.Pipeline;
import io.millrace.runtime.retry.Failures;
import io.millrace.schemas.MillraceException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * What {@code millrace check} found.
 *
 * @param notices one line for each key that has no effect
 */
public record Check(
    boolean ok, List<Finding> findings, List<String> notices, List<Preview> collections) {

  /** Checks the sides that the pipeline was read for, and changes nothing. */
  public static Check run(Pipeline pipeline, boolean flinkSql) {
    List<Finding> findings = new ArrayList<>();
    if (pipeline.sourceSection() != null) {
      findings.addAll(CaptureChecks.run(pipeline));
    } else {
      findings.add(KafkaChecks.brokers(pipeline.kafka()));
    }
    Optional<Previews> previews = Optional.empty();
    try {
      previews = passes(findings) ? Optional.of(Previews.read(pipeline)) : Optional.empty();
    } catch (MillraceException e) {
      findings.add(Finding.failed("Collections", Failures.describe(e), ""));
    }
    previews.ifPresent(it -> findings.addAll(it.mixedFields()));
    if (pipeline.sinkSection() != null) {
      List<Finding> load =
          LoadChecks.run(pipeline, previews.map(Previews::collections).orElse(Set.of()));
      findings.addAll(load);
      if (passes(load.stream().filter(it -> it.subject().equals(ClickHouse.SERVER)).toList())) {
        previews.ifPresent(it -> findings.addAll(it.refusedDefinitions()));
      }
      previews.ifPresent(it -> findings.addAll(it.unknownSortColumns()));
    }
    boolean ok = passes(findings);
    return new Check(
        ok,
        findings.stream().distinct().toList(),
        pipeline.notices(),
        previews.filter(unused -> ok).map(it -> it.describe(flinkSql)).orElse(List.of()));
  }

  private static boolean passes(List<Finding> findings) {
    return findings.stream().noneMatch(Check::fails);
  }

  private static boolean fails(Finding finding) {
    return switch (finding.level()) {
      case OK, WARNING -> false;
      case UNREACHABLE, FAILED -> true;
    };
  }

  /** The findings come last, where a long list of collections leaves them in view. */
  public String text() {
    StringBuilder text = new StringBuilder();
    collections.forEach(collection -> text.append(collection.text()).append('\n'));
    notices.forEach(notice -> text.append(line("notice", notice)));
    for (Finding finding : findings) {
      text.append(line(label(finding), finding.subject() + ": " + finding.message()));
      finding.fix().lines().forEach(fix -> text.append(line("", fix)));
    }
    long failed = findings.stream().filter(Check::fails).count();
    return text + (ok ? "\nReady to run." : "\n%s check(s) failed.".formatted(failed));
  }

  private static String label(Finding finding) {
    return switch (finding.level()) {
      case OK -> "ok";
      case WARNING -> "warning";
      case UNREACHABLE, FAILED -> "FAILED";
    };
  }

  private static String line(String label, String message) {
    return "%-8s %s\n".formatted(label, message);
  }
}
