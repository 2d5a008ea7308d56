package io.millrace.runtime.metrics;

import static java.util.Objects.requireNonNull;

import io.millrace.runtime.control.Report;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Chooses which collections' sections to publish, so that a report's size does not grow with them.
 */
final class SentSections {
  /** Of those that are new, or have another error or warning. */
  private static final int MAX_NEWS = 1000;

  /** Of those in which only numbers have changed. */
  private static final int MAX_UPDATES = 100;

  /** The longest unsent come first. */
  private final Map<String, Report.Section> sent = new LinkedHashMap<>();

  Map<String, Report.Section> due(Map<String, Report.Section> now) {
    Map<String, Report.Section> due = new HashMap<>();
    now.entrySet().stream()
        .filter(
            it ->
                !sent.containsKey(it.getKey())
                    || !sent.get(it.getKey()).hasSameMessagesAs(it.getValue()))
        .limit(MAX_NEWS)
        .forEach(it -> due.put(it.getKey(), it.getValue()));
    sent.entrySet().stream()
        .filter(it -> !it.getValue().equals(now.get(it.getKey())))
        .map(Map.Entry::getKey)
        .limit(MAX_UPDATES)
        .forEach(name -> due.put(name, requireNonNull(now.get(name))));
    return due;
  }

  void wereSent(Map<String, Report.Section> sections) {
    sent.keySet().removeAll(sections.keySet());
    sent.putAll(sections);
  }
}
