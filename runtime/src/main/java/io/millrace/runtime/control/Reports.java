package io.millrace.runtime.control;

import io.millrace.runtime.config.Pipeline;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;

/**
 * The reports on a control topic, each with the sections that its part has written since it
 * started.
 */
public final class Reports {
  /**
   * By part and collection. One is written only when it changes, so an idle collection costs
   * nothing.
   */
  public static final Entries<OfCollection> SECTIONS = new Entries<>("section", OfCollection.class);

  /** This is a stored format. */
  public record OfCollection(String start, Report.Section section) {}

  private Reports() {}

  /** Whether any part of a job shows an error for a collection. */
  public static boolean hasErrors(ControlTopic control, Pipeline.Side job, String collection) {
    String prefix = job.label() + "/";
    return control.all(Entries.REPORTS, prefix).entrySet().stream()
        .anyMatch(
            part ->
                control
                    .get(SECTIONS, prefix + part.getKey() + "/" + collection)
                    .filter(
                        it ->
                            it.start.equals(part.getValue().start())
                                && !it.section.errors().isEmpty())
                    .isPresent());
  }

  /** Those of the parts whose names start so, by their whole names. */
  public static Map<String, Report> of(ControlTopic control, String prefix) {
    Map<String, Report> reports = new TreeMap<>();
    control
        .all(Entries.REPORTS, prefix)
        .forEach(
            (rest, report) -> {
              Map<String, Report.Section> sections = new HashMap<>(report.collections());
              control
                  .all(SECTIONS, prefix + rest + "/")
                  .forEach(
                      (collection, entry) -> {
                        if (entry.start.equals(report.start())) {
                          sections.put(collection, entry.section);
                        }
                      });
              reports.put(
                  prefix + rest,
                  new Report(
                      report.atMillis(),
                      report.parallelism(),
                      report.stopped(),
                      report.problem(),
                      sections,
                      report.start()));
            });
    return reports;
  }
}
