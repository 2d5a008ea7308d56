package io.millrace.ops.status;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.ops.status.CollectionStatus.Phase;
import io.millrace.ops.status.Stage.State;
import io.millrace.runtime.config.Selection;
import io.millrace.runtime.control.Entries.Failure;
import io.millrace.runtime.control.Report;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.schemas.names.Namespace;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StatusTest {
  private static final long NOW = 1_000_000_000;
  private static final String ORDERS = "shop.orders";

  private final Map<String, Report> reports = new HashMap<>();
  private final Map<String, Failure> failures = new HashMap<>();
  private Selection loaded = Selection.ALL;

  @BeforeEach
  void everyPartReports() {
    for (String part : List.of("capture/coordinator/0", "capture/reader/0", "load/coordinator/0")) {
      reports.put(part, new Report(NOW, 1, false, null, Map.of(), null));
    }
    for (String part :
        List.of("capture/writer/0", "capture/writer/1", "load/writer/0", "load/writer/1")) {
      reports.put(part, new Report(NOW, 2, false, null, Map.of(), null));
    }
  }

  @Test
  void subtaskLeftOverFromAGreaterParallelismIsIgnored() {
    reports.put("load/writer/2", new Report(NOW - 60_000, 3, false, "gone", Map.of(), null));

    assertThat(status().healthy()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(longs = {-10_000, 3_600_000})
  void oneSubtaskWhoseReportIsNotFromNowMakesItsJobStuck(long offsetMillis) {
    reports.put("load/writer/1", new Report(NOW + offsetMillis, 2, false, null, Map.of(), null));

    assertThat(status().load().state()).isEqualTo(State.STUCK);
    assertThat(status().load().problem()).contains("writer/1");
    assertThat(status().capture().state()).isEqualTo(State.RUNNING);
    assertThat(status().healthy()).isFalse();
  }

  @Test
  void partThatNeverReportedMakesItsJobStuck() {
    reports.remove("capture/reader/0");

    assertThat(status().capture().state()).isEqualTo(State.STUCK);
  }

  @Test
  void reportedProblemIsShown() {
    reports.put(
        "capture/reader/0", new Report(NOW, 1, false, "waiting for MongoDB", Map.of(), null));

    assertThat(status().text()).contains("Capture  stuck: waiting for MongoDB", "Not healthy");
  }

  @Test
  void restartLoopIsNotHealthyBetweenItsFailures() {
    failures.put("load", new Failure(NOW - 20_000, "out of disk"));
    assertThat(status().load()).isEqualTo(new Stage(State.STUCK, "failed 20 s ago: out of disk"));

    failures.put("load", new Failure(NOW - 300_000, "out of disk"));
    assertThat(status().healthy()).isTrue();
  }

  @Test
  void stoppedJobSaysHowItEnded() {
    reports.replaceAll((part, old) -> new Report(NOW - 300_000, 1, true, null, Map.of(), null));
    failures.put("load", new Failure(NOW - 301_000, "refused"));
    failures.put("capture", new Failure(NOW - 900_000, "long ago"));

    assertThat(status().load()).isEqualTo(new Stage(State.STOPPED, "failed 5 min ago: refused"));
    assertThat(status().capture()).isEqualTo(new Stage(State.STOPPED, "it was stopped 5 min ago"));
  }

  @Test
  void countsAreSummedOverPartsAndAnUnknownLagIsNotZero() {
    metrics("capture/writer/0", Map.of("numReads", 3L), Map.of("pin", 1L));
    metrics("capture/writer/1", Map.of("numReads", 4L), Map.of("pin", 2L));
    CollectionStatus orders = status().collections().get(0);

    assertThat(orders.documentsRead()).isEqualTo(7);
    assertThat(orders.misfits()).isEqualTo(Map.of("pin", 3L));
    assertThat(orders.captureLagMs()).isNull();
    assertThat(orders.phase()).isEqualTo(Phase.SNAPSHOT);

    metrics("capture/reader/0", Map.of("captureLagMillis", 0L), Map.of());
    assertThat(status().collections().get(0).phase()).isEqualTo(Phase.STREAMING);

    metrics("capture/reader/0", Map.of("isResyncing", 1L), Map.of());
    assertThat(status().collections().get(0).phase()).isEqualTo(Phase.RESYNC);
  }

  @Test
  void collectionThatOnlyCaptureSelectsIsNamed() {
    loaded = new Selection.Stored(List.of("shop"), List.of("users")).selection();
    assertThat(status().text()).contains(ORDERS + ": Load's file does not select it");
  }

  private void metrics(String part, Map<String, Long> metrics, Map<String, Long> misfits) {
    Map<String, Report.Section> sections =
        Map.of(ORDERS, new Report.Section(metrics, misfits, Map.of(), null));
    reports.put(
        part, new Report(NOW, reports.get(part).parallelism(), false, null, sections, null));
  }

  private Status status() {
    TopicEntry topic =
        new TopicEntry(Namespace.parse(ORDERS), "p.shop.orders", "id", 1, 1, false, "", null, 0);
    return Status.of(
        new ControlSnapshot(
            NOW, reports, failures, Map.of(ORDERS, topic), Map.of(), Optional.empty(), loaded));
  }
}
