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
import java.util.Optional;

/**
 * The collections whose next schema the registry refuses. Their changes are left out meanwhile, and
 * a resync makes up for them. For a writer's thread.
 */
final class SchemaHolds {
  private final ControlTopic control;
  private final Map<TopicEntry, EventEncoder> held = new HashMap<>();
  private final Timer period = Timer.start(Duration.ofSeconds(10));

  SchemaHolds(ControlTopic control) {
    this.control = control;
  }

  boolean has(TopicEntry topic) {
    return held.containsKey(topic);
  }

  /** Kafka has the hold before it has any position past the changes that are left out. */
  void hold(TopicEntry topic, EventEncoder encoder, SchemaRefusedException cause) {
    held.put(topic, encoder);
    var hold = new Entries.Hold(true, String.valueOf(cause.getMessage()));
    if (!control.refresh().get(Entries.HOLDS, topic.namespace()).equals(Optional.of(hold))) {
      control.put(Entries.HOLDS, topic.namespace(), hold);
    }
  }

  void retryIfDue() {
    if (!held.isEmpty() && period.resetIfExpired()) {
      Map.copyOf(held)
          .forEach(
              (topic, encoder) -> {
                try {
                  encoder.growAgain();
                  held.remove(topic);
                  control.topics().release(List.of(topic.namespace()));
                } catch (SchemaRefusedException e) {
                  hold(topic, encoder, e);
                }
              });
    }
  }
}
