package io.millrace.capture.sink;

import io.millrace.runtime.control.ControlTopic;
import io.millrace.runtime.control.Entries;
import io.millrace.runtime.kafka.TopicEntry;
import io.millrace.runtime.registry.SchemaRefusedException;
import io.millrace.runtime.retry.Timer;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The collections whose next schema the registry refuses. Their changes are left out meanwhile, and
 * a resync makes up for them. For a writer's thread.
 */
final class SchemaHolds {
  /** The document that the schema was for may have gone, which only a resync finds out. */
  private static final Duration LONGEST = Duration.ofMinutes(10);

  private record Held(EventEncoder encoder, Entries.Hold entry, Timer timer) {}

  private final ControlTopic control;
  private final Map<TopicEntry, Held> held = new HashMap<>();
  private final Timer period = Timer.start(Duration.ofSeconds(10));

  SchemaHolds(ControlTopic control) {
    this.control = control;
  }

  /**
   * Whether a topic's changes are to be left out. Kafka then has the hold, before any position past
   * them.
   */
  boolean leavesOut(TopicEntry topic) {
    Held hold = held.get(topic);
    // Another writer may have released it.
    if (hold != null && control.refresh().get(Entries.HOLDS, topic.namespace()).isEmpty()) {
      control.put(Entries.HOLDS, topic.namespace(), hold.entry);
    }
    return hold != null;
  }

  void hold(TopicEntry topic, EventEncoder encoder, SchemaRefusedException cause) {
    var entry = new Entries.Hold(true, String.valueOf(cause.getMessage()));
    held.put(topic, new Held(encoder, entry, Timer.start(LONGEST)));
    control.put(Entries.HOLDS, topic.namespace(), entry);
  }

  void retryIfDue() {
    if (!held.isEmpty() && period.resetIfExpired()) {
      List<TopicEntry> over =
          held.entrySet().stream()
              .filter(it -> it.getValue().timer.isExpired() || it.getValue().encoder.growAgain())
              .map(Map.Entry::getKey)
              .toList();
      over.forEach(held::remove);
      control.topics().release(over.stream().map(TopicEntry::namespace).toList());
    }
  }
}
