package io.millrace.load.monitor;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.schemas.names.Namespace;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

class HorizonsTest {
  private final List<Runnable> ownersQueue = new ArrayList<>();
  private final Horizons horizons = new Horizons(Map.of("d.a", horizon("G1")), ownersQueue::add);

  private static TopicEntry topic(String logId) {
    return new TopicEntry(new Namespace("d", "a"), "p.d.a", "T1", 2, 7, false, "", logId, 0);
  }

  private static TombstoneHorizon horizon(String logId) {
    return new TombstoneHorizon(logId, 1000, 0, Set.of("d.a"), null, null);
  }

  @Test
  void onlyTheOwnerAppliesChangesAndLosesNone() {
    horizons.update(Map.of(topic("G1"), it -> it.rewound(5, 1200)));
    horizons.update(Map.of(topic("G1"), it -> it.after(false, 1500, 0, 1500)));
    assertThat(horizons.all()).containsEntry("d.a", horizon("G1"));

    ownersQueue.forEach(Runnable::run);

    assertThat(horizons.all())
        .containsEntry("d.a", new TombstoneHorizon("G1", 1500, 1200, Set.of("d.a"), 5L, null));
  }

  @Test
  void changeForAnEarlierGenerationIsDropped() {
    horizons.update(Map.of(topic("G1"), it -> it.rewound(5, 1200)));
    horizons.putAll(Map.of(topic("G2"), horizon("G2")));

    ownersQueue.forEach(Runnable::run);

    assertThat(horizons.of(topic("G2"))).contains(horizon("G2"));
    assertThat(horizons.of(topic("G1"))).isEmpty();
  }
}
