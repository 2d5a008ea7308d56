package io.millrace.runtime.metrics;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.runtime.control.Report;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class SentSectionsTest {
  private final SentSections sent = new SentSections();

  private static Map<String, Report.Section> sections(long rows) {
    return IntStream.range(0, 300)
        .boxed()
        .collect(
            Collectors.toMap(
                n -> "d.c" + n,
                n -> new Report.Section(Map.of("numRows", rows), Map.of(), Map.of(), null)));
  }

  private Set<String> publish(Map<String, Report.Section> now) {
    Map<String, Report.Section> due = sent.due(now);
    sent.wereSent(due);
    return due.keySet();
  }

  @Test
  void idleCollectionsAreSentOnce() {
    assertThat(publish(sections(1))).hasSize(300);
    assertThat(publish(sections(1))).isEmpty();
  }

  @Test
  void busyOnesTakeTurns() {
    publish(sections(1));
    Set<String> seen = new HashSet<>();
    for (int second = 2; second <= 4; second++) {
      Set<String> due = publish(sections(second));
      assertThat(due).hasSize(100);
      seen.addAll(due);
    }
    assertThat(seen).hasSize(300);
  }

  @Test
  void errorDoesNotWaitForItsTurn() {
    publish(sections(1));
    String last = publish(sections(2)).iterator().next();
    Map<String, Report.Section> now = sections(3);
    now.put(last, new Report.Section(Map.of(), Map.of(), Map.of("table", "refused"), null));
    assertThat(publish(now)).contains(last);
  }
}
